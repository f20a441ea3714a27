"""Sampled runs. The simulator knows nothing of the theory, and so is an independent witness."""

from etdtheory.simulator.branching_runs import has_reweighted_runs
from etdtheory.simulator.estimation import LeastSquares, mean_update
from etdtheory.simulator.reweighted import (
    reweighted_ages,
    reweighted_levels,
    reweighted_matrices,
    reweighted_update,
)
from etdtheory.simulator.runs import Runs, Sweep, load_runs
from etdtheory.simulator.settings import Settings, TraceSettings, Variant
from etdtheory.simulator.simulation import Job, simulate, sweep
from etdtheory.simulator.stepsize import Stepsize, read_stepsize
from etdtheory.simulator.streaming import Steps, Traces, stream, stream_steps, stream_traces
from etdtheory.simulator.trajectory import Path, Trajectory, replay, sample

__all__ = [
    "Job",
    "LeastSquares",
    "Path",
    "Runs",
    "Settings",
    "Steps",
    "Stepsize",
    "Sweep",
    "TraceSettings",
    "Traces",
    "Trajectory",
    "Variant",
    "has_reweighted_runs",
    "load_runs",
    "mean_update",
    "read_stepsize",
    "replay",
    "reweighted_ages",
    "reweighted_levels",
    "reweighted_matrices",
    "reweighted_update",
    "sample",
    "simulate",
    "stream",
    "stream_steps",
    "stream_traces",
    "sweep",
]
