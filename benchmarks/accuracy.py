"""Does the spiking loop learn expectiles, and do its spikes give them back?

    python benchmarks/accuracy.py [PART ...] [--seeds N]

Parts: tasks, controls, long, numerics, realistic. The defaults were tuned on seeds 0-3.
"""

import argparse

import numpy as np
import pandas as pd
from scipy import stats

import dopasim
from dopasim.analysis import decode_expectiles, fit_channels, matched_gaussian, wasserstein
from dopasim.recordings import load_responses, measure_responses
from dopasim.tasks import RewardDistribution

FIRST_SEED = 101
# The early burst, bursty firing and shared noise, as in the twin of the cells of Eshel et al.
REALISTIC = {
    "salience.spikes": 1.7,
    "salience.latency_ms": 50,
    "salience.duration_ms": 70,
    "dopamine.burst_probability": 0.05,
    "dopamine.irregularity": 0.72,
    "dopamine.shared_noise": 0.65,
    "plasticity.rate": 0.02,
}


def run(task, seed, settings=None, **options):
    return dopasim.simulate(
        task, seed=seed, settings=settings, record=("dopamine", "value"), **options
    )


def cue_values(simulation):
    """Striatal value late in the cue's first state, shaped (trial, channel)."""
    recording, circuit = simulation.recording, simulation.circuit
    first_state = recording.trials.cue_time.to_numpy() + circuit.inputs.latency_ms / 1000
    samples = [
        recording.traces["value"].sel(time=first_state + offset, method="nearest").to_numpy()
        for offset in (0.16, 0.2, 0.24)
    ]
    return np.mean(samples, axis=0)


def score(simulation):
    """Errors over the last half of the trials; those of reward are in reward SD."""
    circuit, trials = simulation.circuit, simulation.recording.trials
    rewards = trials.reward.to_numpy()[len(trials) // 2 :]
    truth, taus = RewardDistribution.of(rewards), np.array(circuit.taus)
    exact = np.array([stats.expectile(rewards, tau) for tau in taus])
    channels = fit_channels(load_responses(simulation.recording), bootstrap=0)
    found = channels.dropna(subset=["tau"])
    discount = circuit.relays.discount_per_s ** (1.5 - circuit.cortex.state_ms / 1000)
    at_cue = cue_values(simulation)[len(trials) // 2 :].mean(axis=0)
    cue_error = (at_cue - discount * exact) / truth.sd
    scores = {
        "identified": len(found),
        "reversal": (channels.reversal_point - exact).abs().mean() / truth.sd,
        "reversal_worst": (channels.reversal_point - exact).abs().max() / truth.sd,
        "tau": (channels.tau - taus).abs().mean(),
        "tau_worst": (channels.tau - taus).abs().max(),
        "cue": np.abs(cue_error).mean(),
        "cue_first": cue_error[0],
        "cue_last": cue_error[-1],
    }
    if np.ptp(taus):
        decoded = decode_expectiles(found.tau, found.reversal_point, truth.sizes[[0, -1]])
        table = decoded.table()
        place = (table.reward - truth.sizes[0]) / np.ptp(truth.sizes)
        thirds = table.probability.groupby(np.minimum(place * 3 // 1, 2)).sum()
        scores |= {
            "cue_r": np.corrcoef(at_cue, exact)[0, 1],
            "decoded": decoded.distance(truth) / truth.sd,
            "gaussian": wasserstein(matched_gaussian(truth), truth) / truth.sd,
            **dict(zip(("low_third", "mid_third", "top_third"), thirds, strict=True)),
        }
    return scores


def show(title, rows):
    table = pd.DataFrame(rows).agg(["mean", "min", "max"])
    print(f"\n{title}\n{table.to_string(float_format='%.3f')}", flush=True)


def tasks(seeds):
    for task, target in (("variable", 0.07), ("bimodal", 0.07), ("mirrored", 0.10)):
        rows = [score(run(f"{task}-reward", seed)) for seed in seeds]
        show(f"{task}-reward: reversal <= {target}, tau <= 0.05, decoded <= 0.2", rows)
    spans = [np.ptp(cue_values(run("fixed-reward", seed))[500:].mean(axis=0)) for seed in seeds]
    show("fixed-reward: span of cue values <= 0.25 of the reward", {"span": spans})


def controls(seeds):
    seed = seeds[0]
    show(
        "equal gains: every channel at the mean",
        [score(run("variable-reward", seed, {"taus": [0.5] * 5}))],
    )
    trained = run("fixed-reward", seed, channels=5).circuit
    test = dopasim.load_task("fixed-reward", trials=60)
    lesions = [{"kind": "lesion", "population": name} for name in ("striatum", "striatum_d2")]
    conditions = {
        "no plasticity": run("fixed-reward", seed, {"plasticity.rate": 0}, channels=5),
        "trained": run(test, seed, circuit=trained),
        "trained, striatum silenced": run(
            test.updated({"manipulations": lesions}), seed, circuit=trained
        ),
    }
    print("\nfixed-reward: population response (Hz) in the last 50 trials")
    for name, simulation in conditions.items():
        cue, reward = (
            measure_responses(simulation.recording, event=event)
            .table.groupby("trial")
            .response.mean()
            for event in ("cue_time", "reward_time")
        )
        print(f"{name:28} cue {cue[-50:].mean():5.2f}  reward {reward[-50:].mean():5.2f}")


def long(seeds):
    simulation = run("variable-reward", seeds[0], trials=5000)
    means = cue_values(simulation).reshape(5, 1000, -1).mean(axis=1)
    print(f"\n5,000 trials: cue value (µL) of each channel, by thousand\n{means.round(2)}")
    show("5,000 trials", [score(simulation)])


def numerics(seeds):
    variants = {"default": {}, "half step": {"numerics.step_ms": 0.5}}
    for name, settings in (variants | {"float64": {"numerics.precision": "float64"}}).items():
        rows = [score(run("variable-reward", seed, settings, channels=5)) for seed in seeds]
        show(f"{name}, 5 channels", rows)


def realistic(seeds):
    rows = [score(run("variable-reward", seed, REALISTIC)) for seed in seeds]
    show("early burst, bursty firing and shared noise: reversal <= 0.12", rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tasks, controls, long, numerics, realistic)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](range(FIRST_SEED, FIRST_SEED + arguments.seeds))
