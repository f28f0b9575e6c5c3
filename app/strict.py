"""The base of everything that a study file can set."""

from pydantic import BaseModel, ConfigDict


class Strict(BaseModel):
    """Validated once, on construction. A mistyped key is an error, never ignored."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
