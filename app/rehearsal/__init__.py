"""Simulated listeners take a study. Their data never enter the database."""
