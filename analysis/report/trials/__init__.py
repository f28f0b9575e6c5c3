"""The report on a trial table, one module for each kind of section."""
