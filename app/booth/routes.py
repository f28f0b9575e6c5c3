"""The step protocol over HTTP."""

from typing import Annotated, Any

from flask import Blueprint, Response, jsonify, render_template, request, url_for
from flask.typing import ResponseReturnValue
from pydantic import BaseModel, Field, ValidationError
from werkzeug.exceptions import NotFound, TooManyRequests

from app.booth.rate_limit import RateLimit
from app.running import playback
from app.running.delivery import DEFAULT_RATE_HZ, MAX_RATE_HZ, MIN_RATE_HZ, TooLoudError
from app.running.sitting import LONG_GAP, Sitting, StaleStepError, UnknownLinkError
from app.running.steps import Answer
from app.store import sessions
from app.store.models import BoothRow
from auditory.errors import EarbenchError

BOOTH_COOKIE = "earbench_booth"
MAX_ANSWER_BYTES = 64_000
#: Per link, counted afresh after each new answer, so that no pace of answering can meet it.
MAX_REQUESTS_PER_MINUTE = 600
_STATUS = {UnknownLinkError: 404, StaleStepError: 409, TooLoudError: 422}

blueprint = Blueprint("booth", __name__)
_requests = RateLimit(MAX_REQUESTS_PER_MINUTE)

_Seconds = Annotated[float, Field(ge=-1e7, le=1e7)]
_Text = Annotated[str, Field(max_length=5000, pattern=r"^[^\x00]*$")]


class _AnswerBody(BaseModel):
    choice: _Text | None
    text: _Text | None = None
    rt_s: _Seconds | None = None
    late_s: _Seconds | None = None
    interrupted: bool = False


def paired_booth() -> BoothRow | None:
    """A calibration belongs to a device, so it follows the browser's cookie and never the participant's link."""
    token = request.cookies.get(BOOTH_COOKIE)
    return sessions.booth_by_token(token) if token else None


@blueprint.before_request
def screen_request() -> None:
    token = (request.view_args or {})["token"]
    if not token.isprintable():  # PostgreSQL cannot even compare a NUL
        raise NotFound
    if not _requests.allow(token):
        raise TooManyRequests("This link has made too many requests. Please wait a minute.", retry_after=60)


@blueprint.get("/booth/<token>")
def page(token: str) -> str:
    study = Sitting.open(token, None).study
    return render_template("booth.html", study=study, token=token, long_gap_s=LONG_GAP.total_seconds())


@blueprint.get("/api/booth/<token>/step")
def current_step(token: str) -> Response:
    """After a long gap, the step comes with the pages to see first. A page that stayed open says `returning`."""
    sitting = Sitting.begin(token, paired_booth())
    playback.warm_up(sitting.version.design)
    step = _step_json(sitting)
    if "volume" in step and (sitting.is_after_long_gap or "returning" in request.args):
        step["reminders"] = [step["volume"]]
        if (block := sitting.course.current_task(sitting.progress)) and step.get("sound") != "example":
            step["reminders"].append(_with_audio(sitting, sitting.course.instructions_page(block)))
    return jsonify(step)


@blueprint.post("/api/booth/<token>/step/<int(max=2000000000):step_id>")
def answer(token: str, step_id: int) -> Response:
    request.max_content_length = MAX_ANSWER_BYTES
    try:
        body = _AnswerBody.model_validate_json(request.get_data())
    except ValidationError as error:
        fault = error.errors()[0]
        raise EarbenchError(f"{'.'.join(map(str, fault['loc'])) or 'The answer'}: {fault['msg']}.") from error
    sitting, outcome = Sitting.answer(token, paired_booth(), step_id, Answer(**vars(body)))
    if outcome:
        _requests.forget(token)
    feedback = outcome and outcome.feedback
    return jsonify(_step_json(sitting) | ({"feedback": feedback} if feedback else {}))


@blueprint.get("/api/booth/<token>/step/<int(max=2000000000):step_id>/audio")
def trial_audio(token: str, step_id: int) -> Response:
    return wav_response(playback.trial_wav(_listening(token), step_id, requested_rate_hz()))


@blueprint.get("/api/booth/<token>/sound/<any(volume, example):name>")
def page_audio(token: str, name: str) -> Response:
    make = playback.volume_wav if name == "volume" else playback.example_wav
    return wav_response(make(_listening(token), requested_rate_hz()))


@blueprint.errorhandler(EarbenchError)
def refuse(error: EarbenchError) -> ResponseReturnValue:
    status = _STATUS.get(type(error), 400)
    if request.path.startswith("/api/"):
        return jsonify(error=str(error)), status
    return render_template("notice.html", title="Sorry", message=str(error)), status


def requested_rate_hz() -> int:
    rate_hz = request.args.get("rate", 0.0, float) if "rate" in request.args else DEFAULT_RATE_HZ
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise EarbenchError(f"rate must be a number of hertz from {MIN_RATE_HZ} to {MAX_RATE_HZ}.")
    return round(rate_hz)


def wav_response(wav: bytes) -> Response:
    return Response(wav, mimetype="audio/wav")


def _listening(token: str) -> Sitting:
    """A booth that loses its calibration would play louder, so the page says what its volume was set for."""
    sitting = Sitting.open(token, paired_booth())
    if request.args.get("equipment", sitting.equipment_key) != sitting.equipment_key:
        raise StaleStepError("The equipment has changed since the volume was set.")
    return sitting


def _step_json(sitting: Sitting) -> dict[str, Any]:
    kind, view = sitting.shown()
    participant = sitting.participant
    step = {"id": participant.step, "kind": kind, "progress": sitting.course.fraction_done(sitting.progress)}
    if kind == "trial":
        step["audio"] = url_for(".trial_audio", token=participant.token, step_id=participant.step)
    if view["choices"] and sitting.course.is_among_tasks(sitting.progress):
        step["volume"] = _with_audio(sitting, sitting.course.volume_page())
    return _with_audio(sitting, view) | step


def _with_audio(sitting: Sitting, view: dict[str, Any]) -> dict[str, Any]:
    view = view | {"lead_in_s": sitting.lead_in_s, "equipment": sitting.equipment_key}
    if "sound" in view:
        view["audio"] = url_for(".page_audio", token=sitting.participant.token, name=view["sound"])
    return view
