"""The numbers that figures and the explorer show beyond a result's own.

They take further analyses or runs, so they are computed only when a figure asks for them.
"""

DIVERGED = 1e100
"""Beyond this a run has plainly diverged, and its squares or a logarithmic axis would overflow."""
