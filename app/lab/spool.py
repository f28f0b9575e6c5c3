"""Thousands of uploaded files, each written to disk and closed as it arrives.

Werkzeug would keep the small ones in memory and the large ones open, and macOS allows 256 open files.
"""

from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import IO

from flask import Response, after_this_request, request


def spool_files() -> None:
    """Call this before the request's form is read."""
    folder, files = TemporaryDirectory(prefix="earbench-upload-"), list[IO[bytes]]()

    def next_file(*_: object, **__: object) -> IO[bytes]:
        if files:
            files.pop().close()
        files.append(NamedTemporaryFile(dir=folder.name, delete=False))  # noqa: SIM115
        return files[0]

    @after_this_request
    def remove(response: Response) -> Response:
        if files:
            files.pop().close()
        folder.cleanup()
        return response

    request._get_file_stream = next_file  # type: ignore[method-assign]


def spooled(field: str) -> list[tuple[str, Path]]:
    """The name and the copy of each file."""
    return [(file.filename, Path(file.stream.name)) for file in request.files.getlist(field) if file.filename]
