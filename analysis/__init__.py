"""Data frames in; results, figures and reports out."""
