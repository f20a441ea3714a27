"""The one step from a draft to the checked fields of a `Problem`."""
