"""Where a lab's data live."""

import os
from pathlib import Path

from platformdirs import user_data_path


def data_folder() -> Path:
    return Path(os.environ.get("EARBENCH_DATA") or user_data_path("earbench", appauthor=False)).resolve()


def recordings_folder() -> Path:
    return data_folder() / "recordings"
