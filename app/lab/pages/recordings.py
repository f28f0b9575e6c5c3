"""The lab's own recordings."""

from flask import abort
from flask.typing import ResponseReturnValue

from app.lab import levels, words
from app.lab.aside import aside
from app.lab.listening import played_here
from app.lab.spool import spooled
from app.lab.web import Paging, console, done, show, text_field
from app.paradigms._speech import material, material_names
from app.recordings import import_recordings, recording_sets
from auditory.corpus import Utterance
from auditory.errors import EarbenchError

_LEVEL_DB_SPL = 60
_PAGING = Paging(100)


@console.get("/recordings")
def recordings() -> str:
    return show("recordings", sets=recording_sets())


@console.post("/recordings")
def add_recordings() -> ResponseReturnValue:
    name = "-".join(text_field("name", "the set's name", limit=60).lower().split())
    if not (files := spooled("sounds")):
        raise EarbenchError("Please choose the sound files, or a zip of them.")
    table = next(((table, path.read_bytes()) for table, path in spooled("table")), None)
    stored = aside(import_recordings, name, files, table)
    return done(
        f"{words.count(len(stored), 'recording')} stored. Play a few to check them.",
        ".recording_set",
        name=name,
    )


@console.get("/recordings/<name>")
def recording_set(name: str) -> str:
    every = _utterances(name)
    shown = list(enumerate(every))[_PAGING.start :][: _PAGING.size]
    return show("recording_set", name=name, utterances=shown, total=len(every), paging=_PAGING)


@console.get("/recordings/<name>/<int:number>")
def recording(name: str, number: int) -> ResponseReturnValue:
    (utterance,) = _utterances(name)[number : number + 1] or abort(404)
    return played_here(utterance.sound.at_active_level(_LEVEL_DB_SPL), limit_db_spl=levels.CEILING_DB_SPL)


def _utterances(name: str) -> list[Utterance]:
    return list(material(name).values()) if name in material_names() else abort(404)
