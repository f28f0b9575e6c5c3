"""Processors map a mixture to another sound, so any of them can be a condition in any task."""

from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from auditory.sound import Sound
from auditory.spectra import masked, short_time_spectra
from auditory.vocoder import Carrier, vocode

_MASK_HOP_MS = 5


class _Processor(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def __call__(self, target: Sound, masker: Sound | None = None) -> Sound:
        """The processed mixture, at the input's rate and length, and never above its RMS at either ear."""
        if masker is None:
            masker = Sound(np.zeros_like(target.samples), target.rate_hz)
        mixture = target + masker
        if mixture.samples.ndim == 2:
            ears = [
                self(Sound(own, target.rate_hz), Sound(other, target.rate_hz)).samples
                for own, other in zip(target.samples.T, masker.samples.T, strict=True)
            ]
            return Sound(np.column_stack(ears), target.rate_hz)
        if not mixture.samples.any():
            return mixture
        processed = self._process(mixture, target, masker).like(mixture)
        excess_db = processed.level_db_spl - mixture.level_db_spl
        return processed.gain(-excess_db) if excess_db > 0 else processed

    def _process(self, mixture: Sound, target: Sound, masker: Sound) -> Sound:
        raise NotImplementedError


class Intact(_Processor):
    """The mixture as it is."""

    kind: Literal["intact"] = "intact"

    def __call__(self, target: Sound, masker: Sound | None = None) -> Sound:
        return target if masker is None else target + masker


class Vocoder(_Processor):
    """A simulation of a cochlear implant: only the envelopes of a few bands remain."""

    kind: Literal["vocoder"] = "vocoder"
    channels: int = Field(default=8, ge=1, le=64, description="Number of log-spaced bands.")
    carrier: Carrier = Field(default="tone", description="What each band's envelope modulates.")
    low_hz: float = Field(default=300.0, ge=50, le=7000, description="Lower edge of the lowest band.")
    high_hz: float = Field(default=5500.0, ge=100, le=7900, description="Upper edge of the highest band.")
    envelope_hz: float = Field(default=160.0, ge=1, le=1000, description="Low-pass cutoff of the envelopes.")

    @model_validator(mode="after")
    def _edges_in_order(self) -> Self:
        if self.high_hz < 1.5 * self.low_hz:
            raise ValueError("high_hz must be at least 1.5 times low_hz")
        return self

    def _process(self, mixture: Sound, target: Sound, masker: Sound) -> Sound:
        return vocode(mixture, **self.model_dump(exclude={"kind"}))


class BinaryMask(_Processor):
    """The ideal binary mask: only the cells of the mixture in which the target dominates remain."""

    kind: Literal["binary_mask"] = "binary_mask"
    criterion_db: float = Field(
        default=-6.0, ge=-60, le=40, description="A cell is kept where target minus masker exceeds this."
    )

    def _process(self, mixture: Sound, target: Sound, masker: Sound) -> Sound:
        wanted, unwanted = (
            np.abs(short_time_spectra(part, hop_ms=_MASK_HOP_MS)) for part in (target, masker)
        )
        kept = wanted > unwanted * 10 ** (self.criterion_db / 20)
        return masked(mixture, lambda times_s, frequencies_hz: kept, hop_ms=_MASK_HOP_MS)


class KernelCoder(_Processor):
    """The mixture made again from a few auditory kernels, chosen by matching pursuit."""

    kind: Literal["kernels"] = "kernels"
    kernels_per_s: float = Field(default=200.0, ge=1, le=4000, description="Atoms for each second of sound.")
    dictionary: str = Field(
        default="learned",
        min_length=1,
        description="`learned`, `gammatone`, or the path of a file from `earbench kernels learn`.",
    )

    def _process(self, mixture: Sound, target: Sound, masker: Sound) -> Sound:
        # numba is slow to import, and most studies never need it.
        from auditory.kernels.coding import sparsened
        from auditory.kernels.dictionary import load_dictionary

        return sparsened(mixture, load_dictionary(self.dictionary), kernels_per_s=self.kernels_per_s)


class Enhancer(_Processor):
    """The mixture cleaned by a trained LSTM network. It needs the `networks` extra."""

    kind: Literal["enhancer"] = "enhancer"
    model: str = Field(min_length=1, description="The path of a file from `earbench model enhancer train`.")

    def _process(self, mixture: Sound, target: Sound, masker: Sound) -> Sound:
        from auditory.networks.enhancer import enhance

        return enhance(mixture, Path(self.model))


Processor = Annotated[Intact | Vocoder | BinaryMask | KernelCoder | Enhancer, Field(discriminator="kind")]
