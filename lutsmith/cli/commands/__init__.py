"""One module a command, named after it, with a function `command` or a group of them, `group`.

A module imports its workflow inside the function, so that `--help` loads nothing heavy.
"""
