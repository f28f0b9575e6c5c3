"""Cleans sound with a saved LSTM enhancer. PyTorch is imported only when it is first needed."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from auditory.extras import require_extra
from auditory.sound import Sound

if TYPE_CHECKING:
    from auditory.networks.lstm import Network


def require_networks() -> None:
    require_extra("networks", "torch", "safetensors")


def enhance(sound: Sound, model_path: Path) -> Sound:
    """The cleaned mono sound, at the same rate, length and scale. Nothing above 8 kHz is kept."""
    network = load_enhancer(model_path)
    from auditory.networks.cleaning import clean

    return clean(network, sound)


def load_enhancer(model_path: Path) -> "Network":
    """Reads a file once, and again only if it has changed. Loading runs no code from it."""
    require_networks()
    return _load(model_path.resolve(), model_path.stat().st_mtime_ns if model_path.exists() else None)


@lru_cache(maxsize=8)
def _load(path: Path, modified_ns: int | None) -> "Network":
    from auditory.networks.lstm import load_network

    return load_network(path)
