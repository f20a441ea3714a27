"""One module for each command, with a function `command` whose docstring is its help.

A parameter `problem: Problem` stands for the PROBLEM argument and the options that load it. The
function returns its exit status, or None for 0.
"""
