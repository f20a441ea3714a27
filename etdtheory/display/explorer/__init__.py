"""The explorer: one page, served with live answers or exported with answers made beforehand.

The page holds settings, which are names with text, and shows the `frame` that Python makes of them.
It decides nothing itself: the controls, the words and the figure are all in the frame.
"""
