"""The moments of the traces, the spread of the iterates, and advice on the stepsize."""
