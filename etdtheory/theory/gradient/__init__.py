"""The theory of the gradient methods: their mean ODE in (θ, h), and whether its paths settle."""
