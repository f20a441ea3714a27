"""What the paper says of one problem: assumptions, matrices, radii, limit sets and noise."""
