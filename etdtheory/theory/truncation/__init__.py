"""The mean ODE of the truncated variants where λ = 0, with proven bounds. Beyond the paper."""
