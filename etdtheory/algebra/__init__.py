"""Solves, ranks and enclosures over rationals, rational functions and floats."""
