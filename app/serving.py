"""Runs the production server, and remembers its address for the links that commands print."""

import multiprocessing
import os
import socket
import threading
import time
from functools import partial

from flask import Flask

from app.factory import create_app, database
from app.folders import data_folder
from app.operations import PUBLIC_URL
from auditory.errors import EarbenchError

_THREADS = 4
_OWN_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_DEFAULT_URL = "http://127.0.0.1:8000"


def server_url() -> str:
    remembered = data_folder() / "server-url"
    return remembered.read_text() if remembered.exists() else _DEFAULT_URL


def booth_link(token: str, url: str | None = None) -> str:
    return f"{(url or server_url()).rstrip('/')}/booth/{token}"


def serve(host: str, port: int, *, public_url: str | None) -> None:
    from granian import Granian
    from granian.constants import Interfaces
    from granian.log import LogLevels

    family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    try:
        # granian would share the port with a server that is already there.
        socket.create_server(address, family=family).close()
    except OSError as error:
        raise EarbenchError(
            f"Cannot listen on {host} port {port}: {os.strerror(error.errno or 0)}."
        ) from error
    name = socket.gethostname() if host in _OWN_ADDRESS else f"[{host}]" if ":" in host else host
    with database():
        (data_folder() / "server-url").write_text(public_url or f"http://{name}:{port}")
    if public_url:
        os.environ[PUBLIC_URL] = public_url
    server = Granian(
        "earbench",
        address=str(address[0]),
        port=port,
        interface=Interfaces.WSGI,
        blocking_threads=_THREADS,
        log_level=LogLevels.warning,
        websockets=False,
        workers_kill_timeout=3,
    )
    server.serve(target_loader=partial(_load, host, port), wrap_loader=False)


def _load(host: str, port: int) -> Flask:
    """Runs in the worker process."""
    app = create_app()
    threading.Thread(target=_announce, args=(app, host, port), daemon=True).start()
    threading.Thread(target=_end_with_parent, daemon=True).start()
    return app


def _announce(app: Flask, host: str, port: int) -> None:
    from app.lab import entry_path
    from app.running.catalogue import enrol, find_or_add
    from app.store.studies import first_unstarted

    with app.app_context():
        tour = find_or_add("tour")
        token = (first_unstarted(tour.id) or enrol(tour, [None])[0]).token
        console = entry_path()
    while not _is_listening(_OWN_ADDRESS.get(host, host), port):
        time.sleep(0.02)
    print(f"Earbench is running, with its data in {data_folder()}. Ctrl+C stops it.")
    print(f"Open the console: {server_url()}{console}")
    print(f"Take the tour: {booth_link(token)}", flush=True)


def _is_listening(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port)).close()
    except OSError:
        return False
    return True


def _end_with_parent() -> None:
    """A worker that outlived a killed server would keep its port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
