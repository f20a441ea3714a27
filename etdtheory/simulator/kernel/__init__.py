"""Everything that Numba compiles. It works on plain arrays, and knows nothing of a `Problem`.

`walk` samples trajectories, `update` moves the traces and θ along them, `branching` makes
reweighted runs, and `tally` adds up the terms of least squares. The other files lend these their
helpers.
"""
