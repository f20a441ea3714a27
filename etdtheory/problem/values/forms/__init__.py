"""The three forms of the dynamics, each read into the same `Dynamics`."""
