"""The explorer: what its controls mean, the scene that they set, and the marimo app over both."""
