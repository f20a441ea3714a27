"""One module for each kind of result, with `describe(result) -> Document`."""
