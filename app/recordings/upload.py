"""Unpacks an upload within its limits. A name that came with it is never used as a path."""

import lzma
import os
import re
import shutil
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, BinaryIO

import soundfile

from auditory.errors import EarbenchError
from auditory.files import read_mono
from auditory.sound import Sound

MB = 1024**2
MAX_UPLOAD_BYTES = 1024 * MB
MAX_UNPACKED_BYTES = 2048 * MB
MAX_TABLE_BYTES = 10 * MB
MAX_FILES = 5000
MAX_SOUND_S = 300
MAX_SOUND_SAMPLES = 60_000_000  # five minutes of stereo at 96 kHz
MAX_TOTAL_S = 3 * 3600
MIN_RATE_HZ = 4000

_LITTER = re.compile(r"(^|/)(__MACOSX/|\.[^./]|~\$|Icon\r$|Thumbs\.db$|desktop\.ini$)|/$", re.IGNORECASE)
_DOCUMENT = re.compile(
    r"(^|/)(read.?me|licen[cs]e)$|(^|/)(read.?me|licen[cs]e|notes)[^/]*\.txt$"
    r"|\.(md|pdf|docx?|rtf|html?|json|png|jpe?g|textgrid|lab|praat|pkf|asd|reapeaks)$",
    re.IGNORECASE,
)
_TABLE = re.compile(r"\.(csv|tsv|txt|xlsx?|ods|numbers)$", re.IGNORECASE)
_UTF8_NAME_FLAG = 0x800

Upload = tuple[str, BinaryIO | Path]


@dataclass(frozen=True)
class Recording:
    name: str  # as it was uploaded, with its folders
    copy: Path

    @property
    def word(self) -> str:
        return PurePosixPath(self.name).stem.strip()

    def sound(self) -> Sound:
        try:
            return read_mono(self.copy)
        except EarbenchError as error:
            raise EarbenchError(str(error).replace(self.copy.name, self.name)) from error


@dataclass(frozen=True)
class _Member:
    name: str
    size: int
    open: Callable[[], AbstractContextManager[IO[bytes]]]


def files_in(paths: Iterable[Path]) -> list[Upload]:
    """The files named, and those in the folders named. They are opened one at a time."""
    found: dict[Path, str] = {}
    for path in (path.absolute() for path in paths):
        if path.is_dir():
            inside = sorted(filter(Path.is_file, path.rglob("*")))
            found |= {file: f"{path.name.lstrip('.')}/{file.relative_to(path).as_posix()}" for file in inside}
        else:
            found[path] = path.name
    return [(name, path) for path, name in found.items()]


def unpack(
    files: Sequence[Upload], table: tuple[str, bytes] | None, scratch: Path
) -> tuple[list[Recording], tuple[str, bytes] | None]:
    """The recordings, copied into `scratch`, and the table: the one given, or else one among the files."""
    uploads = [_member(_tidy(name), file) for name, file in files]
    _require_within(sum(upload.size for upload in uploads), MAX_UPLOAD_BYTES, "The upload holds")
    with ExitStack() as opened:
        members = [
            member
            for upload in uploads
            if not _LITTER.search(upload.name)
            for member in (_zipped(upload, opened) if upload.name.lower().endswith(".zip") else [upload])
            if not (_LITTER.search(member.name) or _DOCUMENT.search(member.name))
        ]
        _require_within(
            sum(member.size for member in members), MAX_UNPACKED_BYTES, "Unpacked, the upload holds"
        )
        sounds = [member for member in members if not _TABLE.search(member.name)]
        if not sounds:
            raise EarbenchError("There are no recordings here. Add WAV, FLAC or MP3 files, or a zip of them.")
        if len(sounds) > MAX_FILES:
            raise EarbenchError(f"There are {len(sounds):,} recordings, and a set may hold {MAX_FILES:,}.")
        table = table or _only_table([member for member in members if _TABLE.search(member.name)])
        recordings = [_copied(member, scratch, number) for number, member in enumerate(sounds)]
    if (total_s := sum(map(_stated_duration_s, recordings))) > MAX_TOTAL_S:
        raise EarbenchError(
            f"The recordings last {total_s / 60:,.0f} minutes in all, and the limit is {MAX_TOTAL_S // 60}."
        )
    return recordings, table


def _tidy(name: str) -> str:
    return unicodedata.normalize("NFC", name.encode(errors="replace").decode()).replace("\\", "/")


def _member(name: str, file: BinaryIO | Path) -> _Member:
    if isinstance(file, Path):
        return _Member(name, file.stat().st_size, lambda: file.open("rb"))
    return _Member(name, file.seek(0, os.SEEK_END), partial(_rewound, file))


def _rewound(file: BinaryIO) -> AbstractContextManager[BinaryIO]:
    file.seek(0)
    return nullcontext(file)


def _require_within(size: int, limit: int, subject: str) -> None:
    if size > limit:
        raise EarbenchError(f"{subject} {size / MB:,.0f} MB, and the limit is {limit // MB:,} MB.")


@contextmanager
def _unzipping(name: str) -> Iterator[None]:
    try:
        yield
    except NotImplementedError as error:
        raise EarbenchError(f"{name} is packed in an unusual way. Make the zip file again.") from error
    except RuntimeError as error:
        raise EarbenchError(f"{name} is locked. Make the zip file again without a password.") from error
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError) as error:
        raise EarbenchError(f"{name} cannot be unpacked. The zip file is damaged or cut short.") from error


def _zipped(upload: _Member, opened: ExitStack) -> Iterator[_Member]:
    """zipfile gives no more bytes of a member than its stated size, so the sizes can be trusted."""
    with _unzipping(upload.name):
        archive = zipfile.ZipFile(opened.enter_context(upload.open()))
    for entry in archive.infolist():
        name = entry.filename
        if not entry.flag_bits & _UTF8_NAME_FLAG:
            with suppress(UnicodeError):  # macOS writes UTF-8 names without saying so
                name = name.encode("cp437").decode()
        yield _Member(_tidy(name), entry.file_size, partial(archive.open, entry))


def _only_table(tables: list[_Member]) -> tuple[str, bytes] | None:
    if not tables:
        return None
    table, *others = tables
    if others:
        raise EarbenchError(
            f"Both {table.name} and {others[0].name} could be the table. Remove one, or give the table by itself."
        )
    _require_within(table.size, MAX_TABLE_BYTES, f"{table.name} holds")
    with _unzipping(table.name), table.open() as file:
        return table.name, file.read(table.size + 1)


def _copied(member: _Member, scratch: Path, number: int) -> Recording:
    if member.name.lower().endswith(".zip"):
        raise EarbenchError(f"{member.name} is a zip file inside a zip file. Unpack it first.")
    # An MP3 without tags is known to libsndfile by its suffix alone.
    copy = scratch / f"upload-{number}{'.mp3' if member.name.lower().endswith('.mp3') else ''}"
    with _unzipping(member.name), member.open() as source, copy.open("wb") as target:
        shutil.copyfileobj(source, target)
    return Recording(member.name, copy)


def _stated_duration_s(recording: Recording) -> float:
    """From the header, so that a sound too large is refused before it is decoded."""
    try:
        header = soundfile.info(recording.copy)
    except soundfile.LibsndfileError:
        return recording.sound().duration_s  # which says what is wrong
    if header.samplerate < MIN_RATE_HZ:
        raise EarbenchError(f"{recording.name} has a rate of {header.samplerate} Hz, too low for speech.")
    if header.duration > MAX_SOUND_S:
        raise EarbenchError(
            f"{recording.name} lasts {header.duration:,.0f} s, and the limit is {MAX_SOUND_S} s. Cut it into parts."
        )
    if header.frames * header.channels > MAX_SOUND_SAMPLES:
        raise EarbenchError(
            f"{recording.name} holds more than {MAX_SOUND_SAMPLES:,} samples. Save it as mono, or at a lower rate."
        )
    return header.duration
