"""A study's data as files."""
