"""Messing's back end: the word whose template lies nearest to what was heard."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, ValidationError

from auditory.cochlea.loops import Floats
from auditory.cochlea.model import Cochlea
from auditory.errors import EarbenchError

#: A noise level in dB SPL, and an SNR in dB.
NoiseAndSnr = tuple[Annotated[float, Field(ge=-10, le=110)], Annotated[float, Field(ge=-60, le=60)]]
_LISTS = ("noise_above_floor_db", "templates")


class Mimic(Cochlea):
    """A cochlea, and how its listener decides."""

    templates: tuple[NoiseAndSnr, ...] = Field(
        default=((60, 10),), min_length=1, max_length=50, description="Where each word was learnt."
    )
    combine: Literal["least", "mean"] = Field(
        default="least", description="Which distance counts, when a word has several templates."
    )
    internal_noise_db: float = Field(
        default=0, ge=0, le=100, description="The SD of a random error in each word's distance."
    )
    before_s: float = Field(
        default=0.15, ge=0, le=2, description="Heard before the consonant-vowel boundary."
    )
    after_s: float = Field(default=0.16, ge=0.06, le=2, description="Heard after it.")

    @classmethod
    def of_settings(cls, kind: str, settings: Mapping[str, Any]) -> "Mimic":
        """Values may be text, as `setting_texts` writes them: `10,6,6`, or `60/10,70/5` for templates."""
        names = [name for name in cls.model_fields if name != "kind"]
        if unknown := set(settings) - set(names):
            raise EarbenchError(f"There is no setting '{min(unknown)}'. Choose from: {', '.join(names)}.")
        values = dict(settings)
        for name in _LISTS:
            if isinstance(values.get(name), str):
                values[name] = [part.split("/") if "/" in part else part for part in values[name].split(",")]
        try:
            return cls.model_validate({"kind": kind, **values})
        except ValidationError as error:
            fault = error.errors()[0]
            if not fault["loc"]:
                raise EarbenchError(fault["msg"].removeprefix("Value error, ") + ".") from error
            name = str(fault["loc"][0])
            example = f" It looks like {_text(cls.model_fields[name].default)}." if name in _LISTS else ""
            raise EarbenchError(
                f"{name} cannot be '{settings.get(name, kind)}': {fault['msg']}.{example}"
            ) from error

    def setting_texts(self) -> dict[str, str]:
        return {name: _text(value) for name, value in self if name != "kind"}

    def choose(self, heard: Floats, templates: Floats, rng: np.random.Generator) -> int:
        """The nearest word. `templates` has the shape (words, templates of a word, frames, channels)."""
        distance_db = self.word_distances_db(mean_squares(heard[None], templates))[0]
        # Ties, as when nothing rises above the floor, go either way.
        order = rng.permutation(len(distance_db))
        return int(order[rng.normal(distance_db[order], self.internal_noise_db).argmin()])

    def word_distances_db(self, squares: NDArray[np.float64]) -> NDArray[np.float64]:
        """RMS distances, from mean squares whose last axis runs over a word's templates."""
        return np.sqrt(squares.min(axis=-1) if self.combine == "least" else squares.mean(axis=-1))


def mean_squares(heard: Floats, templates: Floats) -> NDArray[np.float64]:
    """From each of `heard` (sounds, frames, channels) to each template: (sounds, *templates.shape[:-2])."""
    rows, known = (rates.reshape(-1, heard[0].size).astype(float) for rates in (heard, templates))
    squares = np.vecdot(rows, rows)[:, None] + np.vecdot(known, known) - 2 * rows @ known.T
    return (squares.clip(min=0) / heard[0].size).reshape(len(heard), *templates.shape[:-2])


def _text(value: object, separator: str = ",") -> str:
    if isinstance(value, tuple):
        return separator.join(_text(part, "/") for part in value)
    return f"{value:g}" if isinstance(value, float) else str(value).lower()
