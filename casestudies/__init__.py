"""Case studies, long statistical checks and benchmarks. Not part of the installed package."""
