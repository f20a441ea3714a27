"""The explorer: its controls, the page for each position of them, and the marimo app over both."""
