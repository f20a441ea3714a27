"""Theory against runs: verdicts, and theorems as experiments."""
