"""Montazeri's learning networks: the tables, figures and reports of his experiments."""
