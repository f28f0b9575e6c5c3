"""Names and numbers as an experimenter would say them."""

import re
from typing import Any

TRANSDUCERS = {
    "headphones": "Headphones",
    "loudspeaker": "Loudspeaker",
    "cable": "Cable",
    "bluetooth": "Bluetooth",
}
EARS = {"both": "Both ears", "left": "Left ear", "right": "Right ear"}
STATUSES = {
    "waiting": "Not started",
    "started": "Under way",
    "finished": "Finished",
    "stopped": "Stopped",
    "excluded": "Excluded",
}
_UNITS = {
    "_db_spl": "dB SPL",
    "_db_hl": "dB HL",
    "_db": "dB",
    "_per_s": "per second",
    "_ms": "ms",
    "_hz": "Hz",
    "_s": "s",
}
_SPELLINGS = {"snr": "SNR", "drt": "DRT", "cvcv": "CVCV", "quest": "QUEST", "mrt": "MRT"}


def unit(name: str) -> str:
    return _UNITS.get(_suffix(name), "")


def label(name: str) -> str:
    """`snr_db` is "SNR" and `rest_every` is "Rest every"."""
    parts = name.removesuffix(_suffix(name)).replace("-", "_").split("_")
    text = " ".join(_SPELLINGS.get(part, part) for part in parts).replace(" plus", "+")
    return text[:1].upper() + text[1:]


def with_labels(text: str) -> str:
    """Settings that the text names are named as the form labels them. What it quotes stays."""
    return re.sub(r"(?<![\w'/.-])[a-z]+(_[a-z]+)+(?![\w'/-])", lambda name: f"“{label(name[0])}”", text)


def value(level: Any) -> str:
    if isinstance(level, bool):
        return "yes" if level else "no"
    return f"{level:g}".replace("-", "−") if isinstance(level, int | float) else str(level).replace("_", " ")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(minutes: float) -> str:
    hours, rest = divmod(max(round(minutes), 1), 60)
    return f"{hours} h {rest:02d} min" if hours else f"{rest} min"


def size(n_bytes: int) -> str:
    return f"{n_bytes / 1e6:,.0f} MB" if n_bytes >= 1e6 else f"{max(n_bytes / 1e3, 1):.0f} kB"


def _suffix(name: str) -> str:
    return next((suffix for suffix in _UNITS if name.endswith(suffix)), "")
