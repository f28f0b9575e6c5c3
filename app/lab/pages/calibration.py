"""The guided calibration. It runs on the booth's own browser, because that is what it measures."""

import time
from dataclasses import asdict, dataclass
from typing import cast

from flask import abort, request, session
from flask.typing import ResponseReturnValue
from flask_login import current_user

from app.booth.routes import paired_booth, requested_rate_hz, wav_response
from app.lab import seating, tables
from app.lab.aside import aside
from app.lab.levels import Measurement
from app.lab.pages.booths import BOOTH
from app.lab.web import console, done, found, number_field, show, text_field, upload
from app.running.delivery import Calibration, Channel, Ear
from app.store import rows
from app.store.connection import transaction
from app.store.models import BoothRow, CalibrationRow
from auditory.errors import EarbenchError

_PAGE = f"{BOOTH}/calibrate"
_DRAFT_LASTS_S = 15 * 60  # after a longer break, someone may have turned the volume


@dataclass
class _Draft:
    """A calibration under way, kept in the signed cookie so that no link can ask for a louder tone."""

    booth_id: int
    transducer: str
    ears: list[str]
    measurements: dict[str, Measurement]

    @classmethod
    def of(cls, booth: BoothRow) -> "_Draft | None":
        kept, until = session.get("draft", (None, 0))
        if time.time() > until or kept["booth_id"] != booth.id:
            return None
        return cls(
            **kept | {"measurements": {ear: Measurement(**m) for ear, m in kept["measurements"].items()}}
        )

    def keep(self) -> None:
        session["draft"] = asdict(self), time.time() + _DRAFT_LASTS_S

    @property
    def ear(self) -> str | None:
        """The one being measured."""
        return next((ear for ear in self.ears if not self.measurements[ear].confirmed), None)

    @property
    def step(self) -> str:
        return f"{self.ear}-{sum(measurement.readings for measurement in self.measurements.values())}"


@console.get(_PAGE)
def calibrate(booth_id: int) -> str:
    booth = found(BoothRow, booth_id)
    return show("calibrate", booth=booth, is_here=paired_booth() is booth, draft=_Draft.of(booth))


@console.post(f"{_PAGE}/start")
def start_calibration(booth_id: int) -> ResponseReturnValue:
    booth, transducer = _own_booth(booth_id), request.form["transducer"]
    if transducer not in seating.MEASURABLE:
        abort(400)
    ears = ["left", "right"] if transducer == "headphones" else ["both"]
    _Draft(booth.id, transducer, ears, dict.fromkeys(ears, Measurement())).keep()
    # The first step invites a turn of the volume, after which the old figures would be wrong.
    with transaction():
        booth.volume_in_doubt = bool(booth.calibration_ids)
    return done("", ".calibrate", booth_id=booth_id)


@console.post(f"{_PAGE}/cancel")
def cancel_calibration(booth_id: int) -> ResponseReturnValue:
    session.pop("draft", None)
    return done("", ".calibrate", booth_id=booth_id)


@console.get(f"{_PAGE}/tone")
def calibration_tone(booth_id: int) -> ResponseReturnValue:
    draft, ear = _measuring(booth_id)
    return wav_response(draft.measurements[ear].tone_wav(cast(Ear, ear), requested_rate_hz()))


@console.post(f"{_PAGE}/reading")
def take_reading(booth_id: int) -> ResponseReturnValue:
    draft, ear = _measuring(booth_id)
    draft.measurements[ear] = draft.measurements[ear].after(number_field("reading", "the meter's reading"))
    draft.keep()
    return done("", ".calibrate", booth_id=booth_id)


@console.post(f"{_PAGE}/save")
def save_calibration(booth_id: int) -> ResponseReturnValue:
    booth = _own_booth(booth_id)
    if not (draft := _Draft.of(booth)) or draft.ear:
        raise EarbenchError("The measurements are not complete. Please load this page again.")
    responses = aside(tables.read_response, file) if (file := upload("response")) else {}
    channels = {
        side: Channel(
            full_scale_db_spl=draft.measurements[side if side in draft.ears else "both"].full_scale_db_spl,
            response=responses.get(side, []),
        )
        for side in ("left", "right")
    }
    note = text_field("note", "the note", limit=500, needed=False)
    row = CalibrationRow(
        booth_name=booth.name,
        transducer=draft.transducer,
        channels=Calibration(**channels).model_dump(mode="json"),
        note=f"{note} (by {current_user.account.name})".strip(),
    )
    # The other transducer may hang on the same volume control.
    others = booth.calibration_ids if "others_hold" in request.form else {}
    with transaction():
        booth.calibration, booth.volume_in_doubt = rows.add(row), False
        booth.calibration_ids = others | {draft.transducer: row.id}
    del session["draft"]
    return done(f"{booth.name} is calibrated. Leave its volume where it is.", ".booth", booth_id=booth_id)


def _own_booth(booth_id: int) -> BoothRow:
    booth = found(BoothRow, booth_id)
    if paired_booth() is not booth:
        raise EarbenchError(f"{booth.name} can be calibrated only from its own computer.")
    seating.require_empty(booth)
    return booth


def _measuring(booth_id: int) -> tuple[_Draft, str]:
    """A reading belongs to the tone that was played, so a page from an earlier step is refused."""
    draft = _Draft.of(_own_booth(booth_id))
    if not (draft and draft.ear and request.values.get("step") == draft.step):
        raise EarbenchError("This page is out of date. Please load it again.")
    return draft, draft.ear
