"""Dense and sparse floating-point arithmetic, in which every value has a proven bound."""
