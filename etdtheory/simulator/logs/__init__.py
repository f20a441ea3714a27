"""Trajectories that users logged, read for `replay`."""
