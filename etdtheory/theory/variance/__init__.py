"""The noise of the updates, the spread of the iterates, and advice. Beyond the paper."""
