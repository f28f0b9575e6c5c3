"""Bubble noise: accuracy by sentence and word, and importance maps drawn on the spectrogram."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from analysis import importance
from analysis.importance import Correction, ImportanceMap
from analysis.report.page import Page
from analysis.report.trials.accuracy import add_accuracy, add_confusions, add_outcomes, add_overall
from analysis.report.trials.map_figure import Mapped, map_figure
from analysis.report.trials.parts import Part, survived, who
from analysis.report.words import counted
from auditory.corpus import Corpus, bundled
from auditory.errors import EarbenchError
from auditory.sound import Sound

FindCorpus = Callable[[str], Corpus | None]
_BUNDLED = "bubbles"


def add_sentences(page: Page, part: Part) -> None:
    add_overall(page, part)
    add_accuracy(page, part, part.factors or ["item"] * part.varies("item"))
    outcomes = importance.word_outcomes(part.trials)
    if outcomes.shape[1] > 1:
        add_outcomes(page, part, outcomes, "words", "The share of sentences and of each word heard rightly")
    add_confusions(page, part)


def utterances(parts: list[Part]) -> dict[tuple[str, str], list[tuple[Part, pd.DataFrame]]]:
    """The trials of each (material, item), from every part that has bubble centres."""
    found: dict[tuple[str, str], list[tuple[Part, pd.DataFrame]]] = {}
    for part in parts:
        if "bubble_centres" in part.trials:
            trials = part.trials.dropna(subset="bubble_centres")
            item = trials["item"].astype("str").fillna(trials["expected"].astype("str"))
            for key, rows in trials.groupby([trials["material"].astype("str").fillna(_BUNDLED), item]):
                found.setdefault(key, []).append((part, rows))
    return found


def map_steps(
    page: Page,
    parts: list[Part],
    *,
    find_corpus: FindCorpus | None,
    rng: np.random.Generator,
    permutations: int,
    correction: Correction,
) -> Iterator[None]:
    """Add the section, yielding after each of `utterances` so that the caller can show progress."""
    heard = utterances(parts)
    if not heard:
        return
    page.section("Importance maps")
    page.text(_explanation(permutations, correction))
    words = {part: importance.word_outcomes(part.trials) for sources in heard.values() for part, _ in sources}
    alike = len({part.listener for part in words}) < len(words)
    rows = []
    for (material, item), sources in heard.items():
        with survived(page, f"The map of {item}"):
            mapped = []
            for part, trials in sources:
                maps = importance.importance_maps(
                    trials,
                    rng,
                    outcomes=words[part].loc[trials.index],
                    permutations=permutations,
                    correction=correction,
                )
                source = (
                    f"{part.study} {part.block}, {who(part.listener)}".strip()
                    if alike
                    else who(part.listener)
                )
                mapped += [Mapped(source, trials, maps)] * bool(maps)
                rows += [_row(item, source, *pair) for pair in maps.items()]
            if mapped:
                _add_figure(page, item, mapped, _speech(material, item, mapped[0].trials, find_corpus))
        yield
    _add_table(page, rows, n_possible=sum(map(len, heard.values())))


def _explanation(permutations: int, correction: Correction) -> str:
    corrected = (
        f"against the largest |r| of each of {permutations:,} shuffles of the answers within listeners, so that "
        "a map of pure chance shows anything at all 5% of the time"
        if correction == "max"
        else "at a false discovery rate of 5%"
    )
    return (
        "These maps show where a bubble in the noise went with a right answer (Mandel). Audibility in each cell of "
        "time and frequency was correlated with the answers, after removing each listener's mean and the number of "
        f"bubbles. Within each map, significance is corrected {corrected}. Any conditions of a block are pooled."
    )


def _speech(material: str, item: str, trials: pd.DataFrame, find_corpus: FindCorpus | None) -> Sound | None:
    corpus = None
    with suppress(EarbenchError):  # the table came from another machine
        corpus = find_corpus(material) if find_corpus else None
    if corpus is None and material == _BUNDLED:
        corpus = bundled(_BUNDLED)
    utterance = (corpus or {}).get(item)
    # Without its onset, the speech could be drawn out of step with the bubbles.
    placed = "speech_onset_s" in trials and trials["speech_onset_s"].notna().any()
    return utterance.sound if utterance and placed else None


def _row(item: str, source: str, outcome: str, found: ImportanceMap) -> dict[str, object]:
    time_s, frequency_hz, r = found.peak
    return {
        "item": item,
        "listeners": source,
        "outcome": outcome,
        "mixtures": found.mixtures,
        "accuracy": found.accuracy,
        "significant_area": found.significant.mean(),
        "peak_s": time_s,
        "peak_hz": round(frequency_hz),
        "peak_r": r,
        "p_corrected": found.p_corrected.min(),
        "predicted_auc": found.predicted_auc,
        "predicted_accuracy": found.predicted_balanced_accuracy,
    }


def _add_table(page: Page, rows: list[dict[str, object]], n_possible: int) -> None:
    table = pd.DataFrame(rows)
    if len({(row["item"], row["listeners"]) for row in rows}) < n_possible:
        page.text(
            f"{'Some utterances have no map' if rows else 'There are no maps'} yet. A map needs at least "
            f"{importance.MIN_EACH} right and {importance.MIN_EACH} wrong answers, and a few hundred to show much."
        )
    if not rows:
        return
    for source, own in table[table["outcome"] == "sentence"].groupby("listeners", sort=False):
        page.text(
            f"For whole utterances ({source}), {(own['significant_area'] > 0).sum()} of {counted(len(own), 'map')} "
            f"had a significant region. Held-out answers were predicted with a mean balanced accuracy of "
            f"{own['predicted_accuracy'].mean():.1%}, where chance is 50%."
        )
    caption = (
        "Each map's significant share of the plane, and its strongest cell. Prediction is from "
        f"{importance.N_COMPONENTS} principal components and a linear discriminant, cross-validated in "
        f"{importance.N_FOLDS} folds; its accuracy is balanced between right and wrong answers."
    )
    percents = dict.fromkeys(["accuracy", "significant_area", "predicted_accuracy"], ".1%")
    page.table(table, name="importance maps", caption=caption, formats=percents, max_rows=100)


def _add_figure(page: Page, item: str, mapped: list[Mapped], speech: Sound | None) -> None:
    said = mapped[0].trials["expected"].dropna().iloc[:1].tolist() or [item]
    ground = (
        "on its spectrogram. Significant regions are bright and outlined"
        if speech
        else "as r from −0.4 or less (blue) to 0.4 or more (red), since the recording is not at hand. "
        "Significant regions are outlined"
    )
    caption = (
        f"Importance for “{said[0]}”, {ground}: solid where hearing them helped, dashed where it misled."
    )
    page.figure(map_figure(mapped, speech), name=f"importance {item}", caption=caption)
    for one in mapped:
        first = next(iter(one.maps.values()))
        frequencies_hz, times_s = np.meshgrid(first.frequencies_hz, first.times_s, indexing="ij")
        cells = {"time_s": times_s.round(3), "frequency_hz": frequencies_hz.round(1)}
        for outcome, found in one.maps.items():
            cells |= {f"{outcome}_r": found.r.round(4), f"{outcome}_p_corrected": found.p_corrected.round(4)}
        table = pd.DataFrame({name: values.ravel() for name, values in cells.items()})
        page.data(table, name=f"importance {item} {one.source}")
