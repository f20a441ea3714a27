"""Sampled runs. The simulator knows nothing of the theory, and so is an independent witness."""

from etdtheory.simulator.estimation import LeastSquares, least_squares, psi
from etdtheory.simulator.runs import Runs, Sweep
from etdtheory.simulator.settings import Settings
from etdtheory.simulator.simulation import simulate, sweep
from etdtheory.simulator.stepsize import Stepsize, read_stepsize
from etdtheory.simulator.storage import load_runs
from etdtheory.simulator.streaming import Steps, stream
from etdtheory.simulator.trajectory import Path, Trajectory, replay, sample

__all__ = [
    "LeastSquares",
    "Path",
    "Runs",
    "Settings",
    "Steps",
    "Stepsize",
    "Sweep",
    "Trajectory",
    "least_squares",
    "load_runs",
    "psi",
    "read_stepsize",
    "replay",
    "sample",
    "simulate",
    "stream",
    "sweep",
]
