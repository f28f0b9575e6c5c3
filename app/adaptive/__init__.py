"""Staircases: rules that move one setting towards a listener's threshold."""

from typing import Annotated

from pydantic import Field

from app.adaptive.quest_plus import QuestPlus
from app.adaptive.rule import Rule, TrackState
from app.adaptive.up_down import Transformed, Weighted

AnyRule = Annotated[Transformed | Weighted | QuestPlus, Field(discriminator="rule")]

__all__ = ["AnyRule", "QuestPlus", "Rule", "TrackState", "Transformed", "Weighted"]
