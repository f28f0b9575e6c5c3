"""Messing's models of the auditory periphery. Start from `auditory.cochlea.model.Cochlea`."""
