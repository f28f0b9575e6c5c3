"""Time-frequency importance (Mandel): where in an utterance a bubble helps the listener.

Each cell's audibility is correlated with the answers, after each listener's mean and the number of
bubbles have been taken out of both: a staircase moves that number and accuracy together.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import linalg, special

from analysis.detection import roc_area
from analysis.parallel import on_one_thread
from analysis.tables import as_numbers, as_outcome, require_columns
from auditory.bubbles import DEPTH_DB, bubble_gain_db
from auditory.erb import erb_number, erb_number_to_hz
from auditory.errors import EarbenchError

Floats = NDArray[np.floating]
Correction = Literal["max", "fdr"]

ALPHA = 0.05
#: A map needs this many right answers, and as many wrong ones.
MIN_EACH = 10
N_COMPONENTS = 40
N_FOLDS = 5
#: A bubble is 360 ms by 7 ERB, so finer cells would show nothing more.
STEP_S, STEP_ERB = 0.02, 0.5
_PREDICTION_STRIDE = 3
_MAX_DURATION_S, _MAX_HIGH_HZ = 60, 48_000
_PERMUTATIONS_AT_ONCE = 500
_GRID_WORDS = {1: "colour", 3: "letter", 4: "number"}


@dataclass(frozen=True, eq=False)
class ImportanceMap:
    """Arrays have the shape (frequencies, times), and times run from the start of the noise."""

    times_s: Floats
    frequencies_hz: Floats
    r: Floats  # positive where audibility goes with right answers
    p: Floats  # each cell alone
    p_corrected: Floats
    mixtures: int
    accuracy: float
    #: How well held-out answers follow from where the bubbles fell. Chance is 0.5 for both.
    predicted_auc: float
    predicted_balanced_accuracy: float

    @property
    def significant(self) -> NDArray[np.bool_]:
        return self.p_corrected <= ALPHA

    @property
    def peak(self) -> tuple[float, float, float]:
        """The time, frequency and r of the strongest correlation."""
        row, column = np.unravel_index(np.abs(self.r).argmax(), self.r.shape)
        return float(self.times_s[column]), float(self.frequencies_hz[row]), float(self.r[row, column])


def word_outcomes(trials: pd.DataFrame) -> pd.DataFrame:
    """Whether the `sentence` was right and, if all have one length, each word in which they differ."""
    require_columns(trials, ["correct"])
    outcomes = pd.DataFrame({"sentence": as_outcome(trials["correct"])})
    if not {"expected", "response"} <= set(trials):
        return outcomes
    texts = pd.concat([trials["expected"], trials["response"]]).dropna().unique()
    words = {text: str(text).lower().split() for text in texts}
    if len({len(sentence) for sentence in words.values()}) != 1:
        return outcomes
    places = [place for place, said in enumerate(zip(*words.values(), strict=True)) if len(set(said)) > 1]
    is_grid = all(len(sentence) == 6 and sentence[0] == "bin" for sentence in words.values())
    for place in places if len(places) > 1 else []:
        word = {text: sentence[place] for text, sentence in words.items()}
        name = _GRID_WORDS[place] if is_grid and place in _GRID_WORDS else f"word {place + 1}"
        outcomes[name] = (trials["expected"].map(word) == trials["response"].map(word)).astype(float)
    return outcomes.where(outcomes["sentence"].notna())


def importance_maps(
    trials: pd.DataFrame,
    rng: np.random.Generator,
    *,
    outcomes: pd.DataFrame | None = None,
    permutations: int = 1000,
    correction: Correction = "max",
) -> dict[str, ImportanceMap]:
    """The maps of one utterance, from its rows of a trial table: one for each column of `outcomes`.

    `outcomes` defaults to `word_outcomes(trials)`. One with fewer than `MIN_EACH` right or wrong answers
    gets no map. With "max", p is corrected by the largest |r| in each of `permutations` shuffles of the
    answers within listeners; "fdr" controls the false discovery rate instead.
    """
    require_columns(trials, ["bubble_centres"])
    if correction not in ("max", "fdr"):
        raise EarbenchError(f"The correction must be 'max' or 'fdr', not '{correction}'.")
    if correction == "max" and (permutations + 1) * ALPHA < 1:
        raise EarbenchError(f"With {permutations} permutations nothing could be significant. Ask for 1000.")
    outcomes = word_outcomes(trials) if outcomes is None else outcomes
    answered = outcomes.notna().all(axis=1).to_numpy()
    trials, outcomes = trials[answered], outcomes[answered]
    outcomes = outcomes.loc[:, np.minimum(outcomes.sum(), len(outcomes) - outcomes.sum()) >= MIN_EACH]
    if outcomes.empty:
        return {}

    centres = [_parse_centres(text) for text in trials["bubble_centres"]]
    times_s, frequencies_hz = _grid(trials, centres)
    listeners = pd.factorize(trials.get("participant", pd.Series(0, trials.index)), use_na_sentinel=False)[0]
    nuisance = _Nuisance(listeners, np.array([len(bubbles) for bubbles in centres]))
    if nuisance.df < MIN_EACH:
        return {}
    shape = (len(frequencies_hz), len(times_s))
    heard = audibility(centres, times_s, frequencies_hz)
    coarse = heard[:, 1::_PREDICTION_STRIDE, 1::_PREDICTION_STRIDE].reshape(len(heard), -1)
    predictions = _held_out_predictions(coarse, outcomes.to_numpy(), nuisance.powers, rng)
    cells = _to_unit_length(nuisance.remove(heard.reshape(len(heard), -1)))
    answers = nuisance.remove(outcomes.to_numpy(dtype=np.float32, copy=True))

    maps = {}
    for (name, outcome), answer, predicted in zip(outcomes.items(), answers.T, predictions.T, strict=True):
        r = (_to_unit_length(answer[:, None].copy())[:, 0] @ cells).astype(float).clip(-1, 1)
        p = special.betainc(nuisance.df / 2, 0.5, 1 - r**2)  # the two-sided t test of r
        if correction == "max":
            largest = _largest_by_chance(cells, answer, nuisance, permutations, rng)
            p_corrected = (1 + permutations - largest.searchsorted(np.abs(r) - 1e-6)) / (1 + permutations)
        else:
            from statsmodels.stats.multitest import fdrcorrection

            p_corrected = fdrcorrection(p)[1]
        maps[str(name)] = ImportanceMap(
            times_s,
            frequencies_hz,
            r.reshape(shape),
            p.reshape(shape),
            p_corrected.reshape(shape),
            len(trials),
            float(outcome.mean()),
            roc_area(outcome, predicted).auc,
            roc_area(outcome, predicted > 0).auc,
        )
    return maps


def audibility(centres: list[Floats], times_s: Floats, frequencies_hz: Floats) -> Floats:
    """Of shape (mixtures, frequencies, times): 1 at a bubble's centre and 0 under the full noise."""
    heard = np.empty((len(centres), len(frequencies_hz), len(times_s)), dtype=np.float32)
    for mixture, bubbles in zip(heard, centres, strict=True):
        mixture[:] = bubble_gain_db(bubbles, times_s, frequencies_hz)
    heard /= -DEPTH_DB
    return heard


def _parse_centres(text: object) -> Floats:
    try:
        centres = np.array(json.loads(text) if isinstance(text, str) else text, dtype=float)
        if centres.size == 0 or (centres.shape[1:] == (2,) and np.isfinite(centres).all()):
            return centres.reshape(-1, 2)
    except (ValueError, TypeError, RecursionError):
        pass
    raise EarbenchError(f"'bubble_centres' must hold lists of [seconds, ERB number], not '{str(text)[:40]}'.")


def _grid(trials: pd.DataFrame, centres: Iterable[Floats]) -> tuple[Floats, Floats]:
    """Cells over the noise's stated extent, or else over that of the bubbles."""
    last_s, top_erb = np.vstack([*centres, [0, 0]]).max(axis=0)
    stated = trials.reindex(columns=["duration_s", "bubble_high_hz"]).apply(as_numbers).max()
    duration_s = np.fmax(stated["duration_s"], last_s)
    top_erb = np.fmax(erb_number(stated["bubble_high_hz"]), top_erb)
    if not (
        3 * STEP_S < duration_s <= _MAX_DURATION_S and 3 * STEP_ERB < top_erb <= erb_number(_MAX_HIGH_HZ)
    ):
        raise EarbenchError(
            f"The bubbles reach {duration_s:g} s and ERB number {top_erb:g}. "
            f"Centres must be [seconds, ERB number], within {_MAX_DURATION_S} s and {_MAX_HIGH_HZ:,} Hz."
        )
    times_s = np.arange(STEP_S / 2, duration_s, STEP_S, dtype=float)
    return times_s, erb_number_to_hz(np.arange(STEP_ERB / 2, top_erb, STEP_ERB))


class _Nuisance:
    """Each listener's mean, and a cubic in the root of the number of bubbles, since audibility saturates."""

    @on_one_thread
    def __init__(self, listeners: NDArray[np.intp], counts: NDArray[np.intp]) -> None:
        self.rows = np.split(np.argsort(listeners, kind="stable"), np.bincount(listeners).cumsum()[:-1])
        root = np.sqrt(counts) - np.sqrt(counts).mean()
        self.powers = (root[:, None] / max(root.std(), 1e-3)) ** np.arange(4)
        directions, strengths, _ = linalg.svd(self._centre(self.powers.copy()), full_matrices=False)
        self.basis = directions[:, strengths > 1e-6].astype(np.float32)
        self.df = len(counts) - len(self.rows) - self.basis.shape[1] - 1

    def _centre(self, columns: Floats) -> Floats:
        for rows in self.rows:
            columns[rows] -= columns[rows].mean(axis=0)
        return columns

    @on_one_thread
    def remove(self, columns: Floats) -> Floats:
        """In place, and a strip at a time, so that a large study needs no second copy."""
        for start in range(0, columns.shape[1], 512):
            strip = self._centre(columns[:, start : start + 512])
            strip -= self.basis @ (self.basis.T @ strip)
        return columns


def _to_unit_length(columns: Floats) -> Floats:
    """In place. A column that never varies becomes zero."""
    lengths = np.sqrt(np.einsum("ij,ij->j", columns, columns))
    columns /= np.where(lengths > 1e-3, lengths, np.inf)
    return columns


def _largest_by_chance(
    cells: Floats, answer: Floats, nuisance: _Nuisance, permutations: int, rng: np.random.Generator
) -> Floats:
    """The largest |r| of each shuffle of the residual answers (Freedman and Lane 1983), sorted."""
    largest = []
    for done in range(0, permutations, _PERMUTATIONS_AT_ONCE):
        shuffled = np.repeat(answer[:, None], min(_PERMUTATIONS_AT_ONCE, permutations - done), axis=1)
        for rows in nuisance.rows:
            shuffled[rows] = rng.permuted(shuffled[rows], axis=0)
        r = _to_unit_length(nuisance.remove(shuffled)).T @ cells
        largest.append(np.maximum(r.max(axis=1), -r.min(axis=1)))
    return np.sort(np.concatenate(largest))


@on_one_thread  # its matrices are small, and threads only get in each other's way
def _held_out_predictions(
    cells: Floats, outcomes: Floats, powers: Floats, rng: np.random.Generator
) -> Floats:
    """Positive where a right answer is predicted.

    The count's effect, the principal components and a linear discriminant are all fitted without the
    fold that they predict.
    """
    predictions = np.zeros(outcomes.shape)
    folds = rng.permutation(len(cells)) % N_FOLDS
    for fold in range(N_FOLDS):
        training = folds != fold
        by_count = linalg.pinv(powers[training], atol=1e-6).astype(np.float32) @ cells[training]
        rest = cells - powers.astype(np.float32) @ by_count
        scores = rest @ _principal_axes(rest[training])
        known, answers = scores[training], outcomes[training]
        # The components are centred and uncorrelated, so least squares fits each on its own.
        fitted = scores @ (known.T @ answers / np.square(known).sum(axis=0)[:, None])
        means = [
            (fitted[training] * side).sum(axis=0) / side.sum(axis=0).clip(1)
            for side in (answers, 1 - answers)
        ]
        predictions[~training] = fitted[~training] - sum(means) / 2
    return predictions


def _principal_axes(centred: Floats) -> Floats:
    """Up to `N_COMPONENTS` columns, found on the matrix's shorter side, and not of unit length."""
    wide = centred.shape[0] < centred.shape[1]
    products = centred @ centred.T if wide else centred.T @ centred
    size = len(products)
    count = min(N_COMPONENTS, size, len(centred) // 2)
    variances, vectors = linalg.eigh(products, subset_by_index=(size - count, size - 1))
    vectors = vectors[:, variances > max(1e-5 * variances[-1], 1e-6)]
    return centred.T @ vectors if wide else vectors
