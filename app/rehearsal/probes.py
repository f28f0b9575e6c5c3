"""Single trials of the rhyme test, made to order: a word in a condition that people heard it in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd
from pydantic import ValidationError

from analysis.mimic.people import LEVELS
from app.paradigms import drt
from app.paradigms._speech import material, pairs
from app.paradigms._task import Turn, View
from app.studies.conditions import PROCESSOR_PREFIX, Condition, Levels, condition_of, first_levels
from app.studies.plan import seeded
from app.studies.schema import Study, TaskBlock
from auditory.errors import EarbenchError
from auditory.sound import Sound

_WORD_LABELS = ("feature", "attribute")


class Played(NamedTuple):
    sound: Sound
    choices: list[str]
    expected: str


@dataclass(frozen=True)
class Probe:
    condition: Condition
    item: str
    number: int

    @property
    def task(self) -> drt.Task:
        assert isinstance(self.condition.task, drt.Task)
        return self.condition.task

    @property
    def view(self) -> View:
        return self.task.draw(Turn(self.item, 0, seeded("view"), {})).view

    def play(self, memory: tuple) -> Played:
        """Each `memory` has noise of its own."""
        trial = self.task.draw(Turn(self.item, 0, seeded(*memory, "probe", self.number), {}))
        sound = self.condition.render(trial.drawn)
        return Played(sound, [choice["id"] for choice in trial.view["choices"]], trial.expected)


class Probes:
    """One probe for each distinct word and condition of a trial table."""

    def __init__(self, study: Study, trials: pd.DataFrame) -> None:
        """Without an `item` column, each row is a condition, and gets every word."""
        settings = [
            name
            for name in trials
            if (name in drt.Task.model_fields or name.startswith(PROCESSOR_PREFIX))
            and trials[name].notna().any()
        ]
        varying = [
            name for name in ["block", *settings] if name in trials and trials[name].nunique(dropna=False) > 1
        ]
        #: The columns that tell conditions apart.
        self.factors = list(dict.fromkeys([*LEVELS, *varying]))
        self.probes: list[Probe] = []
        labelled = []
        for _, rows in trials.groupby(self.factors, dropna=False):
            levels = rows.reindex(columns=["block", *settings]).iloc[:1].dropna(axis=1).to_dict("records")[0]
            condition = _condition(study, levels)
            words = _with_words(rows, condition)
            for item in sorted(set(words["item"])):
                self.probes.append(Probe(condition, item, len(self.probes)))
            labelled.append(words)
        #: The table that was given, with each word's name and labels as the recordings have them.
        self.trials = pd.concat(labelled, ignore_index=True)
        self.labels = [name for name in _WORD_LABELS if self.trials[name].notna().all()]
        distinct = [words.drop_duplicates("item").sort_values("item") for words in labelled]
        #: One row for each probe.
        self.table = pd.concat(distinct, ignore_index=True)[[*self.factors, "item", *self.labels]]

    def by_pair(self) -> list[list[Probe]]:
        """Probes that can share their templates."""
        groups: dict[frozenset[str], list[Probe]] = {}
        for probe in self.probes:
            groups.setdefault(frozenset([probe.item, pairs(probe.task.material)[probe.item]]), []).append(
                probe
            )
        return list(groups.values())


def _condition(study: Study, levels: Levels) -> Condition:
    block = _block(study.tasks, levels.pop("block", None), study.name)
    try:
        return condition_of(study, block, first_levels(study, block) | levels)
    except ValidationError as error:
        fault = error.errors()[0]
        where = " ".join(map(str, fault["loc"]))
        raise EarbenchError(f"The table's {where} cannot be {fault['input']!r}: {fault['msg']}.") from error


def _block(blocks: Sequence[TaskBlock], name: object, study_name: str) -> TaskBlock:
    rhymes = [block for block in blocks if block.paradigm == "drt"]
    fitting = [block for block in rhymes if block.name == name] or rhymes
    if len(fitting) != 1:
        named = f" called '{name}'" if rhymes and name else ""
        raise EarbenchError(f"The study {study_name} needs exactly one block of the rhyme test{named}, drt.")
    return fitting[0]


def _with_words(rows: pd.DataFrame, condition: Condition) -> pd.DataFrame:
    name = dict(condition.task)["material"]
    corpus = material(name)
    if len({word.text for word in corpus.values()}) < len(corpus):
        raise EarbenchError(f"The mimic needs one recording of each word, and {name} has several of some.")
    if "item" not in rows:
        rows = rows.merge(pd.DataFrame({"item": list(corpus)}), how="cross")
    known = {said.casefold(): item for item, word in corpus.items() for said in (word.text, item)}
    items = rows["item"].map(lambda item: item if item in corpus else known.get(str(item).casefold()))
    if items.isna().any():
        raise EarbenchError(
            f"The recordings named {name} have no word '{rows['item'][items.isna()].iloc[0]}'. "
            "Name the study that people took, with --study."
        )
    labels = {label: [corpus[item].labels.get(label) for item in items] for label in _WORD_LABELS}
    return rows.assign(item=items, **labels)
