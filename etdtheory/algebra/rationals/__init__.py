"""Exact rational arithmetic."""
