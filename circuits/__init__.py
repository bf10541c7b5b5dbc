"""The spiking network: the only package that knows Brian2."""

from dopasim.circuits.cache import cache_folder
from dopasim.circuits.layout import Backend
from dopasim.circuits.loading import load_circuit
from dopasim.circuits.parameters import Circuit
from dopasim.circuits.processes import worker_count
from dopasim.circuits.simulation import Simulation, run_circuit

__all__ = [
    "Backend",
    "Circuit",
    "Simulation",
    "cache_folder",
    "load_circuit",
    "run_circuit",
    "worker_count",
]
