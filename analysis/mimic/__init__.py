"""A model's errors in the rhyme test beside people's (Messing, chapters 5 and 6)."""
