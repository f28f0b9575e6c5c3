"""What running a server needs: a health route, logs without tokens, calm failures, and life behind a proxy."""

import logging
import os
import time

from flask import Flask, Response, current_app, g, jsonify, redirect, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException
from werkzeug.middleware.proxy_fix import ProxyFix

from app.serving import PUBLIC_URL
from app.store.connection import UNAVAILABLE, first_line, secret_key

_SLOW_S = 2.0
_UNAVAILABLE_MESSAGE = "The server cannot store anything at the moment. Please try again shortly."


def install(app: Flask) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    if public_url := os.environ.get(PUBLIC_URL):
        app.wsgi_app = ProxyFix(app.wsgi_app, x_host=1)  # type: ignore[method-assign]
        app.config["SESSION_COOKIE_SECURE"] = public_url.startswith("https:")
    app.add_url_rule("/", "home", lambda: redirect("/lab/"))
    app.add_url_rule("/health", view_func=health)
    app.before_request(_start_clock)
    app.after_request(_log_if_notable)
    app.register_error_handler(Exception, _failed)


def health() -> Response:
    secret_key()  # a real read, which fails if the database does
    return jsonify(status="ok")


def _route() -> str:
    """The route's pattern stands in for the path, which may hold a token."""
    return f"{request.method} {request.url_rule or '(no such route)'}"


def _start_clock() -> None:
    g.started = time.monotonic()


def _log_if_notable(response: Response) -> Response:
    took_s = time.monotonic() - g.started
    if took_s > _SLOW_S or (400 <= response.status_code < 500 and response.status_code not in (404, 429)):
        current_app.logger.warning("%s answered %d in %.2f s", _route(), response.status_code, took_s)
    return response


def _failed(error: Exception) -> ResponseReturnValue:
    headers = []
    if isinstance(error, HTTPException):
        status, message = error.code or 500, error.description
        headers = [(name, value) for name, value in error.get_headers() if name != "Content-Type"]
    elif isinstance(error, UNAVAILABLE):
        current_app.logger.error("%s: the database is unavailable: %s", _route(), first_line(error))
        status, message = 503, _UNAVAILABLE_MESSAGE
    else:
        current_app.logger.error("%s failed", _route(), exc_info=error)
        status, message = 500, "Something went wrong on the server. Its log says what."
    if request.path.startswith(("/api/", "/health")):
        return jsonify(error=message), status, headers
    return render_template("notice.html", title="Sorry", message=message), status, headers
