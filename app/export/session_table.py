"""One row per participant: profile, group, replies, checks and notes."""

from collections import defaultdict
from collections.abc import Iterator

from app.export.stored import StoredStudy, iso, trials_taken
from app.export.trial_table import Row
from app.store import results
from app.store.models import EventRow, ParticipantRow
from app.studies.plan import blocks_in_order
from app.studies.schema import ConsentBlock, QuestionsBlock, TaskBlock

_FIRST = (
    "study", "study_version", "participant", "status", "excluded", "excluded_because", "transducer", "ear",
    "comfort_limit_db_spl", "enrolled_at", "started_at", "last_answer_at", "finished_at", "sessions",
    "trials", "block_order",
)  # fmt: skip
_LAST = ["notes", "log"]
_VERDICTS = ("passed", "failed", "skipped")


class SessionTable:
    def __init__(self, study: StoredStudy) -> None:
        self.study = study
        self.events: dict[int, list[EventRow]] = defaultdict(list)
        for event in results.events_of(study.id):
            self.events[event.participant_id].append(event)
        judged = {_verdict(event) for events in self.events.values() for event in events}
        blocks = [block for design in study.designs.values() for block in design.blocks]
        #: The blocks that are checks, or that someone was not given.
        self.checks = list(
            dict.fromkeys(
                block.name
                for block in blocks
                if isinstance(block, TaskBlock) and (block.pass_mark or block.name in judged)
            )
        )
        #: What was asked, by the name that its reply is stored under.
        self.asked = {block.name: block.consent for block in blocks if isinstance(block, ConsentBlock)}
        self.asked |= {q.name: q.ask for b in blocks if isinstance(b, QuestionsBlock) for q in b.questions}

        check_columns = [f"check_{name}{end}" for name in self.checks for end in ("", "_detail")]
        taken = {*_FIRST, *study.group_columns, *check_columns, *_LAST, "participant_id"}
        self.reply_columns = {}
        for name in self.asked:
            column = name
            while column in taken or (column != name and column in self.asked):
                column = f"reply_{column}"
            self.reply_columns[name] = column
            taken.add(column)
        self.columns = [*_FIRST, *study.group_columns, *self.reply_columns.values(), *check_columns, *_LAST]

    def rows(self) -> Iterator[Row]:
        replies: dict[int, Row] = defaultdict(dict)
        for reply in results.replies_of(self.study.id):
            if column := self.reply_columns.get(reply.question):
                replies[reply.participant_id][column] = reply.response
        for participant in self.study.participants:
            row = self._profile(participant) | replies[participant.id] | _history(self.events[participant.id])
            yield {
                column: self.study.without_tokens(value) if isinstance(value, str) else value
                for column, value in row.items()
            }

    def _profile(self, participant: ParticipantRow) -> Row:
        design = self.study.designs[participant.version_id or max(self.study.designs)]
        order = blocks_in_order(design, participant.seat or 0) if participant.started_at else []
        return {
            **self.study.group(participant),
            **self.study.facts(participant),
            "status": _status(participant),
            "excluded_because": participant.excluded_because,
            "transducer": participant.transducer or design.transducer,
            "ear": participant.ear,
            "comfort_limit_db_spl": participant.comfort_limit_db_spl,
            "enrolled_at": iso(participant.enrolled_at),
            "started_at": iso(participant.started_at),
            "last_answer_at": iso(participant.answered_at),
            "finished_at": iso(participant.finished_at),
            "sessions": participant.session if participant.started_at else 0,
            "trials": trials_taken(participant),
            "block_order": " ".join(block.name for block in order if isinstance(block, TaskBlock)),
        }


def _status(participant: ParticipantRow) -> str:
    if participant.finished_at:
        return "ended_early" if participant.progress.get("ended_early") else "finished"
    return participant.hold or ("started" if participant.started_at else "waiting")


def _verdict(event: EventRow) -> str | None:
    """The block that the event judges, if it does."""
    return event.text.partition(": ")[0] if event.kind in _VERDICTS else None


def _history(events: list[EventRow]) -> Row:
    row: Row = {}
    notes, log = [], []
    for event in events:
        if block := _verdict(event):
            row |= {f"check_{block}": event.kind, f"check_{block}_detail": event.text.partition(": ")[2]}
        elif event.kind == "note":
            notes.append(f"{iso(event.at)} {event.text}")
        else:
            log.append(f"{iso(event.at)} {event.kind}: {event.text}".removesuffix(": "))
    return row | {"notes": "\n".join(notes), "log": "\n".join(log)}
