"""Downloads and reports."""

from flask import Response, abort, send_file, send_from_directory
from flask.typing import ResponseReturnValue

from app.lab import jobs
from app.lab.web import console, done, show, study_named, text_field
from app.lab.worker import OUTPUT
from app.store import roster

# A report is one file with its styles and figures inside it. It may run no script and fetch nothing.
_REPORT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"
_REHEARSAL_OPTIONS = ("listeners", "trials", "correct", "threshold")


@console.get("/studies/<name>/data")
def data(name: str) -> str:
    study = study_named(name)
    counts = roster.status_counts().get(study.id, {})
    return show("data", study=study, jobs=jobs.jobs_of(study), counts=counts)


@console.post("/studies/<name>/make/<product>")
def make(name: str, product: str) -> ResponseReturnValue:
    if product not in jobs.PRODUCTS:
        abort(404)
    asked = _REHEARSAL_OPTIONS if product == "rehearsal" else ()
    given = {option: text_field(option, "each entry", limit=1000, needed=False) for option in asked}
    jobs.start(study_named(name), product, [f"--{option}={text}" for option, text in given.items() if text])
    return done("")


@console.get("/studies/<name>/download/<product>")
def download(name: str, product: str) -> ResponseReturnValue:
    file = _ready(name, product).file
    return _uncached(send_file(file, as_attachment=True, download_name=f"{name}-{file.name}"))


@console.get("/studies/<name>/read/<product>/<path:file>")
def read_report(name: str, product: str, file: str) -> ResponseReturnValue:
    response = _uncached(send_from_directory(_ready(name, product).folder / OUTPUT, file))
    response.headers["Content-Security-Policy"] = _REPORT_POLICY
    return response


def _ready(name: str, product: str) -> jobs.Job:
    job = jobs.jobs_of(study_named(name)).get(product)
    return job if job and job.state == "ready" else abort(404)


def _uncached(response: Response) -> Response:
    """Or the browser would keep a withdrawn listener's data."""
    response.headers["Cache-Control"] = "no-store"
    return response
