"""A module for each result's figure, and the pieces that they share."""
