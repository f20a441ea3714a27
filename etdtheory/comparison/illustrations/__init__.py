"""The numbers that figures and the explorer show beyond a result's own.

They take further analyses or runs, so they are computed only when a figure asks for them.
"""
