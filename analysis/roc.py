"""The ROC analysis of a whole table, Earbench's own or another lab's, as `earbench roc` prints it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pandas as pd

from analysis import detection
from analysis.report.words import counted, listed
from analysis.summaries import PARTICIPANT, across_listeners, grouped
from analysis.tables import as_numbers, as_outcome, loose, match_columns, usable_trials
from auditory.errors import EarbenchError

_LISTENER_NAMES = (PARTICIPANT, "participant_id", "subject", "subject_id", "subj", "observer")


@dataclass(frozen=True)
class RocAnalysis:
    """Each table has a row for each condition, and `listeners` for each listener too."""

    pooled: pd.DataFrame  # all trials as if independent, with DeLong's interval
    curves: pd.DataFrame  # the pooled curves' points
    listeners: pd.DataFrame | None
    group: pd.DataFrame | None  # means across listeners, tested against chance
    comparison: pd.DataFrame | None  # against a second score
    notes: list[str]


def analyse_roc(
    frame: pd.DataFrame,
    *,
    truth: str | None = None,
    score: str | None = None,
    signal: str | None = None,
    by: Sequence[str] = (),
    participant: str | None = None,
    yes_from: float | None = None,
    compare: str | None = None,
    include: Collection[str] = (),
) -> RocAnalysis:
    """`truth` names the column that says whether the signal was there, and `score` that of the answers.

    Earbench's trial table needs neither, nor `by`. `signal` is the value of `truth` that means "there",
    if that is not 1, true or yes. A rating of `yes_from` or more is a "yes"; the default is the upper half
    of the scale. `compare` names a second score for the same trials.
    """
    participant = participant or next((name for name in frame if loose(name) in _LISTENER_NAMES), None)
    frame = match_columns(frame, filter(None, [truth, score, participant, compare, *by]))
    frame, left_out = usable_trials(frame, include)
    by = list(dict.fromkeys(by))
    if participant in by:
        by.remove(participant)  # each listener has a row in any case
    if (
        "paradigm" in frame
        and "listener" in frame
        and "listener" not in by
        and frame["listener"].nunique() > 1
    ):
        by.insert(0, "listener")
    if truth is None and score is None and {"paradigm", "expected", "response"} <= set(frame):
        answers = detection.trial_answers(frame[frame["expected"].isin(["yes", "no"])])
        by += _conditions(answers) if not set(by) - {"listener"} else []
        yes_from = detection.RATED_YES_FROM if yes_from is None else yes_from
    elif truth is None or score is None:
        raise EarbenchError(
            "Name the column that says whether the signal was there (--truth) and that of the answers (--score). "
            f"The table has: {', '.join(frame.columns[:40])}."
        )
    else:
        answers = frame.assign(signal=_signal(frame[truth], signal), score=_score(frame[score]))
    if reserved := {"signal", "score"}.intersection(by) | {truth, score}.intersection(by):
        raise EarbenchError(f"Conditions cannot be taken from the column '{min(map(str, reserved))}'.")
    answers = answers.assign(second=_score(frame[compare])) if compare else answers
    answers = answers.assign(participant=frame[participant].astype("str")) if participant else answers
    n_rows, answers = len(answers), answers.dropna(subset=["signal", "score"])
    if answers["signal"].nunique() < 2:
        raise EarbenchError("The table has no yes/no or rated trials both with and without the signal.")

    notes = [f"Left out: {listed(f'{n:,} {why}' for why, n in left_out.items())} trials."] * bool(left_out)
    notes += [f"Left out: {counted(n_rows - len(answers), 'trial')} without an answer."] * (
        n_rows > len(answers)
    )
    if "listener" in answers and "paradigm" in answers and (answers["listener"] != "human").any():
        notes.append("These data include simulated listeners.")
    if yes_from is None:
        middle = (answers["score"].min() + answers["score"].max()) / 2
        yes_from = answers["score"][answers["score"] > middle].min() if answers["score"].nunique() > 1 else 1
    if answers["score"].nunique() > 2:
        notes.append(f"A score of {yes_from:g} or more counts as “yes” for the rates, d′ and the criterion.")
    notes.append(detection.CORRECTION)

    cells = [(dict(zip(by, key, strict=False)), rows) for key, rows in _complete_cells(answers, by)]
    if not cells:
        raise EarbenchError(f"No level of {listed(by)} has trials both with and without the signal.")
    curves = pd.concat(
        detection.roc_curve(rows["signal"], rows["score"]).assign(**cell) for cell, rows in cells
    )
    listeners = detection.detection_by_listener(answers, by, yes_from=yes_from) if participant else None
    several = listeners is not None and listeners[PARTICIPANT].nunique() > 1
    return RocAnalysis(
        pooled=detection.detection_table(answers, by, yes_from=yes_from),
        curves=curves,
        listeners=listeners,
        group=detection.mean_detection(listeners, by) if listeners is not None and several else None,
        comparison=pd.DataFrame(cell | _compare(rows, several) for cell, rows in cells) if compare else None,
        notes=notes,
    )


def _complete_cells(answers: pd.DataFrame, by: Sequence[str]) -> list[tuple[tuple, pd.DataFrame]]:
    cells = grouped(answers, by)
    return [(key if by else (), rows) for key, rows in cells if rows["signal"].nunique() == 2]


def _conditions(answers: pd.DataFrame) -> list[str]:
    stated = " ".join(answers["factors"].dropna().unique()).split() if "factors" in answers else []
    names = dict.fromkeys(["study", "block", *(stated or ["exposure", "repeats"])])
    return [name for name in names if name != "probe" and name in answers and answers[name].nunique() > 1]


def _signal(truth: pd.Series, signal: str | None) -> pd.Series:
    if signal is None:
        try:
            return as_outcome(truth)
        except EarbenchError as error:
            raise EarbenchError(f"{error} Say which value marks the signal, with --signal.") from error
    numeric = pd.api.types.is_numeric_dtype(truth)
    there = (
        truth == pd.to_numeric(signal, errors="coerce") if numeric else truth.str.lower() == signal.lower()
    )
    if not there.any():
        values = listed(truth.dropna().unique()[:10])
        raise EarbenchError(f"Column '{truth.name}' never holds '{signal}'. It holds {values}.")
    return there.astype(float).where(truth.notna())


def _score(answers: pd.Series) -> pd.Series:
    words = not pd.api.types.is_numeric_dtype(answers) and not answers.str.contains(r"\d").any()
    return as_outcome(answers) if words else as_numbers(answers)


def _compare(rows: pd.DataFrame, across: bool) -> dict[str, float]:
    """DeLong's paired test and, with several listeners, a paired t test of their areas."""
    rows = rows.dropna(subset="second")
    result = detection.compare_areas(rows["signal"], rows["score"], rows["second"])
    if not across:
        return result
    differences = [
        detection.compare_areas(own["signal"], own["score"], own["second"])["difference"]
        for _, own in _complete_cells(rows, [PARTICIPANT])
    ]
    test = across_listeners(pd.DataFrame({"difference": differences}), "difference", chance=0).squeeze()
    return result | {f"{name}_listeners": test[name] for name in ("t", "df", "p") if name in test}
