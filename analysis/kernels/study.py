"""Code each utterance clean, in each noise at each SNR, and each noise alone."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from analysis.parallel import map_jobs
from auditory import quality
from auditory.errors import EarbenchError
from auditory.kernels.coding import CODING_DB_SPL, Spikes
from auditory.kernels.dictionary import RATE_HZ, Kernels
from auditory.kernels.learning import bundled_split
from auditory.kernels.pursuit import THRESHOLD, Code, pursue
from auditory.kernels.station import station_noises
from auditory.sound import Samples, Sound

RATES_PER_S = np.arange(0, 501, 25)
#: The thesis's three comparisons, by the suffix of their columns.
PAIRINGS = {
    "clean": "clean vs its reconstruction",
    "noisy": "noisy vs its reconstruction",
    "both": "the two reconstructions",
}
_MOST_NOISES = 12


@dataclass(frozen=True)
class Result:
    """One utterance's results. Arrays run over the conditions, in the order of `scores`."""

    scores: pd.DataFrame
    srr_db: Samples  # (conditions, RATES_PER_S)
    clean_srr_db: Samples
    speech_use: Samples  # (conditions, kernels): each kernel's count of atoms for the noisy speech
    noise_use: Samples


@dataclass(frozen=True)
class _Job:
    name: str
    speech: Sound
    noises: dict[str, Sound]


class Study:
    """Without `speech` or `noises`, it takes the bundled sentences held out of learning, and stand-ins."""

    def __init__(
        self,
        kernels: Kernels,
        *,
        speech: Mapping[str, Sound] | None = None,
        noises: Mapping[str, Sound] | None = None,
        snrs_db: Sequence[float] = (-5, 0, 5, 10),
        measures: Sequence[str] = (),
        seed: int = 0,
    ) -> None:
        for measure in measures:
            quality.require(measure)
        if noises and len(noises) > _MOST_NOISES:
            raise EarbenchError(
                f"Each file is one kind of noise, and {len(noises)} is more than the {_MOST_NOISES} that a "
                "report can show. Join the recordings of each kind."
            )
        self.kernels, self.snrs_db = kernels, sorted(set(snrs_db))
        self.measures = list(dict.fromkeys(measures or filter(quality.installed, ("stoi", "pesq"))))
        self.bundled_voice, self.stand_ins = speech is None, noises is None
        heard, held_out = bundled_split()
        rng = np.random.default_rng(seed)
        speech = speech or {name: utterance.sound for name, utterance in held_out.items()}
        self.speech = {name: sound.resampled(RATE_HZ) for name, sound in speech.items()}
        self.noises = {
            name: sound.resampled(RATE_HZ) for name, sound in (noises or station_noises(heard, rng)).items()
        }
        self._jobs = [
            _Job(name, sound, {kind: _excerpt(noise, len(sound), rng) for kind, noise in self.noises.items()})
            for name, sound in self.speech.items()
        ]

    def run(self, *, scheduler: str | None = None, workers: int | None = None) -> Iterator[Result]:
        work = partial(_evaluate, kernels=self.kernels, snrs_db=self.snrs_db, measures=self.measures)
        return map_jobs(work, self._jobs, scheduler=scheduler, workers=workers)

    def examples(self, snr_db: float, *, duration_s: float) -> dict[str | None, Spikes]:
        """Codes of the start of the first utterance: clean (under None), and in each noise."""
        job = self._jobs[0]
        clean = job.speech.at_level(CODING_DB_SPL)
        noisy = {kind: clean + noise.at_level(CODING_DB_SPL - snr_db) for kind, noise in job.noises.items()}
        return {
            kind: Spikes.of(pursue(sound.cut(0, duration_s).samples, self.kernels), self.kernels)
            for kind, sound in [(None, clean), *noisy.items()]
        }


def _excerpt(noise: Sound, frames: int, rng: np.random.Generator) -> Sound:
    """A random stretch that is not all silence. A noise that is too short repeats."""
    samples = noise.samples if len(noise) >= frames else np.resize(noise.samples, frames + len(noise))
    start = int(rng.integers(len(samples) - frames + 1))
    if not samples[start : start + frames].any():
        start = min(int(np.abs(samples).argmax()), len(samples) - frames)
    return Sound(samples[start : start + frames], RATE_HZ)


def _evaluate(job: _Job, *, kernels: Kernels, snrs_db: Sequence[float], measures: Sequence[str]) -> Result:
    clean = job.speech.at_level(CODING_DB_SPL)
    clean_code = pursue(clean.samples, kernels)
    clean_again = _reconstruction(clean, clean_code)
    clean_scores = _judge(measures, "clean", clean, clean_again)
    rows, curves, speech_use, noise_use = [], [], [], []
    for kind, excerpt in job.noises.items():
        loudest = excerpt.at_level(CODING_DB_SPL - snrs_db[0])
        alone = pursue(loudest.samples, kernels)
        weakest_so_far = np.minimum.accumulate(np.abs(alone.amplitude))
        for snr_db in snrs_db:
            noisy = clean + loudest.gain(snrs_db[0] - snr_db)
            code = pursue(noisy.samples, kernels)
            again = _reconstruction(noisy, code)
            error = Sound(again.samples - clean.samples, RATE_HZ)
            rows.append(
                {
                    "speech": job.name,
                    "noise": kind,
                    "snr_db": snr_db,
                    "kernels_per_s": len(code) / noisy.duration_s,
                    "srr_db": float(code.srr_db()),
                    "output_snr_db": clean.level_db_spl - error.level_db_spl,
                    **clean_scores,
                    **_judge(measures, "noisy", noisy, again),
                    **_judge(measures, "both", clean_again, again),
                }
            )
            curves.append(_srr_curve(noisy, code, kernels))
            speech_use.append(np.bincount(code.kernel, minlength=len(kernels)))
            # A quieter copy of the noise has the same atoms, and only stops sooner.
            reached = weakest_so_far * 10 ** ((snrs_db[0] - snr_db) / 20) >= THRESHOLD
            noise_use.append(np.bincount(alone.kernel[reached], minlength=len(kernels)))
    clean_curve = _srr_curve(clean, clean_code, kernels)
    return Result(
        pd.DataFrame(rows), np.array(curves), clean_curve, np.array(speech_use), np.array(noise_use)
    )


def _reconstruction(sound: Sound, code: Code) -> Sound:
    return Sound(sound.samples - code.residual, RATE_HZ)


def _judge(measures: Sequence[str], pairing: str, reference: Sound, processed: Sound) -> dict[str, float]:
    scores = {name: quality.MEASURES[name](reference, processed) for name in measures}
    return {f"{name}_{pairing}": np.nan if score is None else score for name, score in scores.items()}


def _srr_curve(sound: Sound, code: Code, kernels: Kernels) -> Samples:
    """Where the threshold came before the highest rate, the pursuit goes on from its residual."""
    atoms = np.rint(RATES_PER_S * sound.duration_s).astype(int)
    curve = code.srr_db(atoms)
    if len(code) < atoms[-1]:
        rest = pursue(code.residual, kernels, 0, max_atoms=atoms[-1] - len(code))
        curve += rest.srr_db(np.maximum(atoms - len(code), 0))
    return curve
