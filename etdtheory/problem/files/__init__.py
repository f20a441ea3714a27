"""Files, read into a problem's keys or into one key's value, and written back."""
