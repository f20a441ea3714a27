"""Arithmetic on rational functions of parameters, and the signs and roots of polynomials."""
