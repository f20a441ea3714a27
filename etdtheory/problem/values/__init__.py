"""The values of a problem's keys, read into exact numbers along named axes."""
