"""Booths: adding, pairing and removing them."""

from flask.typing import ResponseReturnValue

from app.booth.routes import paired_booth
from app.lab import levels, seating
from app.lab.station import GREETING
from app.lab.web import ID, console, done, found, show, text_field
from app.running.delivery import Calibration
from app.store import booths as stored
from app.store import rows
from app.store.connection import transaction
from app.store.models import BoothRow
from auditory.errors import EarbenchError

BOOTH = f"/booths/<{ID}:booth_id>"

console.add_app_template_test(seating.is_connected, "connected")


@console.get("/booths")
def booths() -> str:
    return show("booths", booths=[(booth, seating.present_in(booth)) for booth in stored.all_booths()])


@console.post("/booths")
def add_booth() -> ResponseReturnValue:
    name = text_field("name", "the booth's name", limit=40)
    if name.casefold() in (booth.name.casefold() for booth in stored.all_booths()):
        raise EarbenchError(f"There is already a booth named {name}.")
    with transaction():
        seating.offer_code(booth := rows.add(BoothRow(name=name)))
    return done("", ".booth", booth_id=booth.id)


@console.get(BOOTH)
def booth(booth_id: int) -> str:
    booth = found(BoothRow, booth_id)
    calibrations = [
        (row, levels.highest_peak_db_spl(Calibration(**row.channels)))
        for row in stored.calibrations_of(booth)
    ]
    return show(
        "booth",
        booth=booth,
        code=seating.current_code(booth),
        is_here=paired_booth() is booth,
        calibrations=calibrations,
        greeting=booth.greeting or GREETING,
    )


@console.post(f"{BOOTH}/code")
def offer_code(booth_id: int) -> ResponseReturnValue:
    seating.require_empty(booth := found(BoothRow, booth_id))
    with transaction():
        seating.offer_code(booth)
    return done("", ".booth", booth_id=booth_id)


@console.post(f"{BOOTH}/pair")
def pair_here(booth_id: int) -> ResponseReturnValue:
    booth = found(BoothRow, booth_id)
    seating.pair(booth)
    return seating.remember(booth, done(f"This browser is now {booth.name}.", ".booth", booth_id=booth_id))


@console.post(f"{BOOTH}/greeting")
def set_greeting(booth_id: int) -> ResponseReturnValue:
    with transaction():
        found(BoothRow, booth_id).greeting = text_field("greeting", "the greeting", limit=1000, needed=False)
    return done("Saved. The booth shows it when its waiting page next opens.")


@console.post(f"{BOOTH}/volume")
def confirm_volume(booth_id: int) -> ResponseReturnValue:
    booth = found(BoothRow, booth_id)
    seating.require_empty(booth)
    with transaction():
        booth.volume_in_doubt = False
    return done(f"{booth.name} counts as calibrated again.")


@console.post(f"{BOOTH}/remove")
def remove_booth(booth_id: int) -> ResponseReturnValue:
    booth = found(BoothRow, booth_id)
    seating.require_empty(booth)
    with transaction():
        rows.remove(booth)
    return done(f"{booth.name} is removed.", ".booths")
