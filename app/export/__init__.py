"""A study's data as files. `app.export.writing.export_study` makes any of them."""

FORMATS = ("csv", "excel", "bids", "psych-ds")
TABLES = ("trials", "sessions", "thresholds", "dictionary")
