"""A problem's keys from Gymnasium's tables and from logs."""
