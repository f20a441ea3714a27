"""The projected mean ODE: its solutions, its equilibria and its limit set."""
