"""Study files: their schema, their checks and the presets."""
