"""The page on which a booth's browser is paired, and then waits for a listener."""

from datetime import timedelta

from flask import Blueprint, jsonify, make_response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from app.booth.routes import paired_booth
from app.lab import seating
from app.lab.accounts import count_attempt
from app.running.sitting import Sitting
from app.store import booths
from app.store.connection import transaction
from app.store.models import now
from auditory.errors import EarbenchError

GREETING = "Please make yourself comfortable. The experimenter will start the test shortly."
_TRIES = 20
_NOTED_EVERY = timedelta(seconds=5)

blueprint = Blueprint("station", __name__)


@blueprint.get("/station")
def page() -> ResponseReturnValue:
    if not (booth := paired_booth()):
        return render_template("lab/pairing.html")
    waiting = render_template("lab/waiting.html", booth=booth, greeting=booth.greeting or GREETING)
    return seating.remember(booth, make_response(waiting))


@blueprint.post("/station")
def pair() -> ResponseReturnValue:
    request.max_content_length = 1000
    count_attempt(f"pairing {request.remote_addr}", limit=_TRIES)
    code = "".join(filter(str.isalnum, request.form["code"])).upper()
    if not (booth := booths.booth_with_code(code)):
        raise EarbenchError(
            "That code is wrong or too old. The booth's page in the console shows the right one."
        )
    seating.pair(booth)
    return seating.remember(booth, redirect(url_for(".page"), 303))


@blueprint.get("/api/station")
def poll() -> ResponseReturnValue:
    """Where the booth's browser should be. Each poll is also its sign of life."""
    if not (booth := paired_booth()):
        return jsonify(link=None, paired=False)
    if not booth.seen_at or now() - booth.seen_at > _NOTED_EVERY:
        with transaction():
            booth.seen_at = now()
    listener = seating.present_in(booth)
    return jsonify(link=listener and url_for("booth.page", token=listener.token), paired=True)


@blueprint.before_app_request
def follow_link_opened_by_hand() -> None:
    """Such a listener was never sent, and may hear through other equipment than the last."""
    if request.endpoint == "booth.page" and (booth := paired_booth()) and booth.calibration_ids:
        transducer = Sitting.open((request.view_args or {})["token"], None).equipment.transducer
        with transaction():
            seating.put_in_force(booth, transducer)


@blueprint.errorhandler(EarbenchError)
def refuse(error: EarbenchError) -> ResponseReturnValue:
    return render_template("lab/pairing.html", error=error), 400
