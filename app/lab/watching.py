"""A session as seen from outside the booth: how far it is, how it is going, and what needs attention."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any, NamedTuple

from app.adaptive import Rule
from app.adaptive.rule import CONVERGED
from app.lab import seating, words
from app.running.sitting import Sitting
from app.store import roster, rows, sessions
from app.store.models import BoothRow, ParticipantRow, now

_TRIALS_KEPT = 160
_RECENT = 20
#: Chance alone gives such a run on two buttons once in 2,048 tries, and seldom with so many mistakes.
_ONE_BUTTON_RUN, _ONE_BUTTON_WRONG = 12, 3
_IDLE_AFTER = timedelta(minutes=2)
_ALERT_LASTS = timedelta(minutes=10)
_MAX_LINES = 8


class Line(NamedTuple):
    name: str
    value: float
    points: list[tuple[float, float]]  # in a box of 100 by 100, from its top left corner


class Chart(NamedTuple):
    setting: str
    low: float
    high: float
    lines: list[Line]


@dataclass
class Watch:
    listener: ParticipantRow

    @cached_property
    def sitting(self) -> Sitting:
        return Sitting(self.listener, None)

    @cached_property
    def booth(self) -> BoothRow | None:
        return rows.find(BoothRow, self.listener.booth_id) if self.listener.booth_id else None

    @property
    def fraction_done(self) -> float:
        return self.sitting.course.fraction_done(self.sitting.progress) if self.listener.started_at else 0

    @property
    def state(self) -> str:
        if self.listener.finished_at:
            return "finished"
        return self.listener.hold or ("running" if self.listener.started_at else "waiting")

    @property
    def place(self) -> str:
        course, progress = self.sitting.course, self.sitting.progress
        if course.is_over(progress):
            return "Ended early" if progress.ended_early else "All done"
        part, block, _ = course.stages[progress.stage]
        if part == "trials":
            return f"{block.name}, " + ("resting" if progress.interlude else f"trial {progress.done + 1:,}")
        return f"{block.name}, {words.label(part).lower()}" if course.current_task(progress) else block.name

    @cached_property
    def trials(self) -> Sequence[Any]:
        return roster.latest_trials(self.listener.id, _TRIALS_KEPT)

    @property
    def recent(self) -> list[bool | None]:
        return [trial.correct for trial in self.trials[-_RECENT:]]

    @cached_property
    def chart(self) -> Chart | None:
        """The staircases of the latest block, each by its own count of trials."""
        if not (rule := self._rule):
            return None
        tracks: dict[str, list[float]] = {}
        for trial in self.trials:
            if trial.track and trial.block == self.trials[-1].block and not trial.interrupted:
                tracks.setdefault(trial.track, []).append(trial.track_value)
        if not tracks:
            return None
        tracks = dict(sorted(tracks.items())[:_MAX_LINES])
        low, high = min(map(min, tracks.values())), max(map(max, tracks.values()))
        scale, longest = math.log if rule.multiply else float, max(10, *map(len, tracks.values()))

        def height(value: float) -> float:
            return 100 * (scale(high) - scale(value)) / (scale(high) - scale(low)) if high > low else 50

        lines = [
            Line(
                name, values[-1], [(100 * n / (longest - 1), height(value)) for n, value in enumerate(values)]
            )
            for name, values in tracks.items()
        ]
        return Chart(rule.setting, low, high, lines)

    @cached_property
    def alerts(self) -> list[str]:
        if self.state in ("finished", "stopped"):
            return list(self._event_alerts())
        return [*self._silence_alerts(), *self._answer_alerts(), *self._track_alerts(), *self._event_alerts()]

    @property
    def _rule(self) -> Rule | None:
        blocks = {block.name: block for block in self.sitting.study.tasks}
        return blocks[self.trials[-1].block].track if self.trials else None

    def _silence_alerts(self) -> Iterator[str]:
        listener = self.listener
        if self.booth and not seating.is_connected(self.booth):
            yield f"{self.booth.name} has gone silent. Check that its computer is awake and shows Earbench."
        elif listener.view and not listener.hold and listener.answered_at:
            idle = now() - listener.answered_at
            if _IDLE_AFTER < idle < timedelta(minutes=30):
                yield f"No answer for {words.duration(idle.total_seconds() / 60)}."

    def _answer_alerts(self) -> Iterator[str]:
        run = [trial for trial in self.trials if trial.response is not None][-_ONE_BUTTON_RUN:]
        pressed = {trial.response if trial.button is None else trial.button for trial in run}
        wrong = sum(not trial.correct for trial in run)
        if len(run) == _ONE_BUTTON_RUN and len(pressed) == 1 and wrong >= _ONE_BUTTON_WRONG:
            yield f"The same button {_ONE_BUTTON_RUN} times in a row. Is the task understood?"
        if interrupted := sum(trial.interrupted for trial in self.trials[-10:]):
            yield f"The sound was interrupted in {interrupted} of the last {len(self.trials[-10:])} trials."

    def _track_alerts(self) -> Iterator[str]:
        if not (rule := self._rule):
            return
        for track in sessions.tracks_of(self.listener.id, self.trials[-1].block):
            bound = {rule.easiest: "easiest", rule.hardest: "hardest"}.get(track.value)
            if track.outcome not in (None, CONVERGED):
                yield f"The staircase {track.name} ended without a threshold: {track.outcome}."
            elif bound and track.trials > 1 and not track.outcome:
                yield f"The staircase {track.name} is at its {bound} value."

    def _event_alerts(self) -> Iterator[str]:
        latest = {event.kind: event for event in roster.events_of(self.listener.id, 10)[::-1]}
        for kind, start in (("refused", "A sound was not played."), ("failed", "Failed the check")):
            if kind in latest and now() - latest[kind].at < _ALERT_LASTS:
                yield f"{start} {latest[kind].text}"
