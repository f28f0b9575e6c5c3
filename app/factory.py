"""Makes the Flask app."""

from collections.abc import Iterator
from contextlib import contextmanager

from flask import Flask, Response, request

from app.folders import data_folder
from app.store.connection import connect, disconnect, plain_errors, secret_key

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'",
    # Links hold tokens, which must not follow a participant to another site.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def create_app() -> Flask:
    from app import lab, operations
    from app.booth import routes as booth

    app = _with_database()
    operations.install(app)
    with app.app_context():
        app.secret_key = secret_key()
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.register_blueprint(booth.blueprint)
    lab.install(app)
    app.after_request(_add_headers)
    return app


@contextmanager
def database() -> Iterator[None]:
    """The lab's database without the web routes, for commands."""
    with plain_errors(), _with_database().app_context():
        try:
            yield
        finally:
            disconnect()


def _with_database() -> Flask:
    data_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    app = Flask("app")
    connect(app)
    return app


def _add_headers(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    if request.endpoint != "static":
        response.headers.setdefault("Cache-Control", "no-store")
    return response
