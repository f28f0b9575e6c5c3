"""Sparse coding of sound with auditory kernels (Smith and Lewicki 2006; Karslioglu)."""

from auditory.kernels.pursuit import Code, pursue

__all__ = ["Code", "pursue"]
