"""Rehearse a study many times over, to learn its power before anyone is recruited."""

from app.rehearsal.power.request import Request
from app.rehearsal.power.run import rehearse

__all__ = ["Request", "rehearse"]
