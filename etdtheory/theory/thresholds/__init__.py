"""Choosing a radius: what a given one guarantees, tables of thresholds, and one from a log."""
