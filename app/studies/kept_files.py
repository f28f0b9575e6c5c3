"""A processor's own dictionary or model is copied beside the recordings when its study is added.

So it is in every backup, and editing or moving the original cannot change a stored trial's sound.
"""

import hashlib
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from app.durable import durable_file, put_in_place
from app.folders import recordings_folder
from app.studies.schema import PROCESSOR_PREFIX, Study
from auditory.processors import Processor

_FILE_SETTINGS = {"kernels": "dictionary", "enhancer": "model"}
_SHIPPED = ("learned", "gammatone")
_FOLDER = "_processors"


def with_kept_files(study: Study) -> Study:
    table = study.model_dump()
    places = [(processor, "") for processor in table["processors"].values()]
    places.append((table["between"], PROCESSOR_PREFIX))
    for block, key in product(table["blocks"], ("settings", "within", "practice_settings")):
        places.append((block.get(key, {}), PROCESSOR_PREFIX))
    for (settings, prefix), setting in product(places, _FILE_SETTINGS.values()):
        if named := settings.get(key := prefix + setting):
            settings[key] = list(map(_kept, named)) if isinstance(named, list) else _kept(named)
    return Study.model_validate(table)


def located(processor: Processor) -> Processor:
    """Stored settings name a kept file relative to the data folder, which may have moved."""
    setting = _FILE_SETTINGS.get(processor.kind)
    if not (setting and (name := str(getattr(processor, setting))).startswith(f"{_FOLDER}/")):
        return processor
    return processor.model_copy(update={setting: str(recordings_folder() / name)})


def _kept(name: str) -> str:
    if name in _SHIPPED or not (path := Path(name)).is_file():
        return name
    content = path.read_bytes()
    name = f"{_FOLDER}/{hashlib.sha256(content).hexdigest()[:16]}-{path.name}"
    kept = recordings_folder() / name
    if not kept.exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=recordings_folder(), prefix=".") as scratch:
            with durable_file(partial := Path(scratch, kept.name)) as file:
                file.write(content)
            put_in_place(partial, kept)
    return name
