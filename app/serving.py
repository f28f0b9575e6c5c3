"""Runs the production server, and remembers its address for the links that commands print.

The parent process only listens for signals, so it imports neither Flask nor the database.
"""

import multiprocessing
import os
import socket
import sys
import threading
import time
from functools import partial
from typing import TYPE_CHECKING

from app.folders import data_folder
from auditory.errors import EarbenchError

if TYPE_CHECKING:
    from flask import Flask

PUBLIC_URL = "EARBENCH_PUBLIC_URL"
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

    if public_url and not public_url.startswith(("https://", "http://")):
        raise EarbenchError(f"The public address must start with https://, as in https://{public_url}.")
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        # granian would share the port with a server that is already there.
        socket.create_server(address, family=family).close()
    except OSError as error:
        raise EarbenchError(f"Cannot listen on {host} port {port}: {error.strerror}.") from error
    name = socket.gethostname() if host in _OWN_ADDRESS else f"[{host}]" if ":" in host else host
    # A trial's arrays are too small to share between cores. With a heap each, threads would hoard memory.
    os.environ.update({PUBLIC_URL: public_url or "", "OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"})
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
    own_address = (_OWN_ADDRESS.get(host, host), port)
    server.serve(
        target_loader=partial(_load, public_url or f"http://{name}:{port}", own_address), wrap_loader=False
    )


def _load(url: str, own_address: tuple[str, int]) -> "Flask":
    """Runs in the worker process."""
    threading.Thread(target=_end_with_parent, daemon=True).start()
    from app.factory import create_app
    from app.lab import entry_path
    from app.running.catalogue import enrol, find_or_add
    from app.store.connection import plain_errors
    from app.store.in_use import mark_in_use
    from app.store.studies import first_unstarted

    try:
        with plain_errors(), (app := create_app()).app_context():
            mark_in_use()
            (data_folder() / "server-url").write_text(url)
            tour = find_or_add("tour")
            token = (first_unstarted(tour.id) or enrol(tour, [None])[0]).token
            greeting = (
                f"Earbench is running, with its data in {data_folder()}. Ctrl+C stops it.\n"
                f"Open the console: {url}{entry_path()}\nTake the tour: {booth_link(token, url)}"
            )
    except (EarbenchError, OSError) as error:
        sys.exit(f"Error: {error}")
    threading.Thread(target=_print_once_listening, args=(greeting, own_address), daemon=True).start()
    return app


def _print_once_listening(greeting: str, own_address: tuple[str, int]) -> None:
    while True:
        try:
            socket.create_connection(own_address).close()
        except OSError:
            time.sleep(0.02)
        else:
            return print(greeting, flush=True)


def _end_with_parent() -> None:
    """A worker that outlived a killed server would keep its port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
