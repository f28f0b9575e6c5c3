"""Staircases: rules that move one setting towards a listener's threshold."""

from typing import Annotated

from pydantic import Field

from app.adaptive.rule import Rule, TrackState
from app.adaptive.up_down import Transformed, Weighted

AnyRule = Annotated[Transformed | Weighted, Field(discriminator="rule")]

__all__ = ["AnyRule", "Rule", "TrackState", "Transformed", "Weighted"]
