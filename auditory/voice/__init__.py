"""Renders speech from text, for the bundled corpora and a lab's own lists. Needs the `voice` extra."""
