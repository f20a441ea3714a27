"""One module for each command, with a function `command` whose docstring is its help.

A parameter `problem: Problem` stands for the PROBLEM argument and the options that load it, and one
that is an `OptionGroup` for that group's options. The function returns its exit status, or None
for 0. It imports what is slow to load only when it runs, because `--help` imports every command.
"""
