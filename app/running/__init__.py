"""Moves a session from one step to the next. People and machines take the same `Course`."""
