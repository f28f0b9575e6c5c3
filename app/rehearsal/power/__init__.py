"""Rehearse a study many times over, to learn its power before anyone is recruited. `run.rehearse` does it."""
