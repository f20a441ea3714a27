"""Speed and memory, as ratios against baselines timed in the same run."""
