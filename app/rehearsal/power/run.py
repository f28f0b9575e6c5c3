"""From a study and a request to batches of rehearsals, and from their outcomes to a result."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from analysis.mixed.formula import Formula, read_formula, term_name
from analysis.parallel import map_jobs
from analysis.power.results import BlockResult, Rehearsal, Tracking, power_table
from app.rehearsal.power.axis import position, tracked_values
from app.rehearsal.power.batch import TRACK_COLUMNS, Experiment, Outcome, run_batch
from app.rehearsal.power.cards import Cards
from app.rehearsal.power.curves import population_of_curves
from app.rehearsal.power.population import Population
from app.rehearsal.power.request import Request
from app.rehearsal.power.scores import population_of_scores
from app.rehearsal.power.sizes import Sizes, choose_sizes
from app.rehearsal.power.staircases import Staircases
from app.studies.describe import describe
from app.studies.schema import Study, TaskBlock
from app.studies.survey import Survey, survey
from auditory.errors import EarbenchError

_MOST_BATCHES = 200

Progress = Callable[[Iterable[Outcome], int], Iterable[Outcome]]


def rehearse(
    study: Study,
    request: Request,
    *,
    scheduler: str | None = None,
    workers: int | None = None,
    progress: Progress = lambda outcomes, _: outcomes,
) -> Rehearsal:
    """Everything is checked before the first rehearsal. `scheduler` and `workers` are as for `map_jobs`."""
    blocks = prepare(study, request)
    booth = survey(study)
    batches = [list(block.batches()) for block in blocks]
    jobs = [batch for own in batches for batch in own]
    outcomes = iter(
        list(progress(map_jobs(run_batch, jobs, scheduler=scheduler, workers=workers), len(jobs)))
    )
    results = [
        block.result(list(islice(outcomes, len(own))), booth)
        for block, own in zip(blocks, batches, strict=True)
    ]
    return Rehearsal(study.name, request.alpha, request.seed, results)


def prepare(study: Study, request: Request) -> list["Block"]:
    tasks = _chosen_blocks(study, request)
    models = describe(study)["blocks"]
    blocks = []
    for task in tasks:
        cards, formula = Cards(study, task), read_formula(models[task.name]["model"])
        try:
            sizes = choose_sizes(cards, request, n_terms=len(formula.fixed.terms))
            if task.track:
                population = population_of_curves(cards, task.track, request, formula.source)
            else:
                population = population_of_scores(cards, request, formula.source)
        except EarbenchError as error:
            raise EarbenchError(f"Block {task.name}: {error}" if len(tasks) > 1 else error) from error
        blocks.append(Block(cards, formula, population, sizes, request))
    return blocks


def _chosen_blocks(study: Study, request: Request) -> list[TaskBlock]:
    if not study.tasks:
        raise EarbenchError("The study has no listening task to rehearse.")
    names = ", ".join(task.name for task in study.tasks)
    if request.block:
        if chosen := [task for task in study.tasks if task.name == request.block]:
            return chosen
        raise EarbenchError(f"The study has no block called '{request.block}'. Its blocks are: {names}.")
    chosen = [task for task in study.tasks if not task.pass_mark] or study.tasks
    if len(chosen) > 1 and request.is_for_one_block:
        raise EarbenchError(f"Say with --block which block these numbers are for: {names}.")
    return chosen


@dataclass(frozen=True, eq=False)
class Block:
    """A block that is ready to rehearse."""

    cards: Cards
    formula: Formula
    population: Population
    sizes: Sizes
    request: Request

    def experiment(self, length: int) -> Experiment:
        cards, block = self.cards, self.cards.resized(length)
        return Experiment(
            formula=self.formula.source,
            guess=cards.guess,
            terms=[term_name(term) for term in self.formula.fixed.terms],
            cards=cards.table.filter(self.formula.columns),
            population=self.population,
            staircases=Staircases(block.track, self.population.logits, cards.chance) if block.track else None,
            hands=cards.deal(block, max(self.sizes.listeners)),
            listeners=self.sizes.listeners,
            seed=(self.request.seed, cards.study.tasks.index(cards.block), length),
        )

    def batches(self) -> Iterator[tuple[Experiment, range]]:
        # Without a staircase, a batch's rehearsals share the work of laying out the model.
        rehearsals = range(self.sizes.rehearsals)
        size = max(2 if self.cards.block.track else 10, len(rehearsals) // _MOST_BATCHES)
        for experiment in map(self.experiment, self.sizes.lengths):
            yield from ((experiment, rehearsals[start : start + size]) for start in rehearsals[::size])

    def result(self, outcomes: list[Outcome], booth: Survey) -> BlockResult:
        """`outcomes` are those of `batches`, in order."""
        cards, lengths, rule = self.cards, self.sizes.lengths, self.cards.block.track
        share = len(outcomes) // len(lengths)
        by_length = {length: outcomes[n * share : (n + 1) * share] for n, length in enumerate(lengths)}
        p = np.array([np.concatenate([outcome.p for outcome in own]) for own in by_length.values()])
        power = power_table(p, lengths, self.sizes.listeners, self._real_effects(), alpha=self.request.alpha)
        per_listener, tracking = np.multiply(lengths, cards.n_runs), None
        if rule:
            rows = [
                (length, *row) for length, own in by_length.items() for each in own for row in each.tracks
            ]
            tracks = pd.DataFrame(rows, columns=["length", *TRACK_COLUMNS]).astype({"threshold": float})
            tracks["track"] = pd.Categorical.from_codes(tracks["track"], list(cards.deck.cards_by_track))
            tracks["error"] = position(rule, tracks["threshold"]) - position(rule, tracks["true"])
            tracking = Tracking(rule.setting, rule.target_accuracy, rule.multiply, tracks)
            per_listener = tracks.groupby("length")["trials"].mean().to_numpy() * cards.n_runs
        extra_s = (per_listener - cards.deck.trial_count) * booth.trial_s[cards.block.name]
        designs = {
            "trials": lengths,
            "settings": [_settings(cards.resized(length), cards.block) for length in lengths],
            "trials_per_listener": per_listener,
            "minutes_per_listener": booth.minutes + extra_s / 60,
        }
        return BlockResult(
            name=cards.block.name,
            model=self.formula.source + f", with a floor at {cards.guess:.1%} correct" * bool(cards.guess),
            factors=[name for name in self.formula.columns if name in cards.table and name != "item"],
            assumptions=self.population.assumptions,
            rehearsals=self.sizes.rehearsals,
            listeners=self.sizes.listeners,
            written=cards.length,
            lengths=pd.DataFrame(designs),
            power=power,
            tracking=tracking,
        )

    def _real_effects(self) -> dict[str, bool]:
        """For each term, whether the listeners have such an effect under any levels of the other factors."""
        logits, table, rule = self.population.logits, self.cards.table, self.cards.block.track
        if not self.formula.fixed.terms:
            return {}
        table = table.loc[table.index.repeat(logits.shape[1])].assign(logit=logits.ravel())
        if rule:
            table[rule.setting] = np.tile(tracked_values(rule), len(logits))
        columns = [name for variable in self.formula.fixed.variables for name in variable.columns]
        cells = table.groupby(columns, as_index=False)["logit"].mean().assign(block=0)
        real = {}
        for term in self.formula.fixed.terms:
            left = cells["logit"]
            for name in (name for variable in term for name in variable.columns):
                others = [cells[other] for other in ("block", *columns) if other != name]
                left = left - left.groupby(others).transform("mean")
            real[term_name(term)] = not math.isclose(left.abs().max(), 0, abs_tol=1e-6)
        return real


def _settings(block: TaskBlock, written: TaskBlock) -> str:
    """What to change in the study file."""
    new, old = (dict(version.track or version) for version in (block, written))
    return ", ".join(f"{key} = {value}" for key, value in new.items() if value != old[key]) or "as written"
