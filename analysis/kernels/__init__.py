"""Karslioglu's study of auditory kernels on speech in noise, and its report."""
