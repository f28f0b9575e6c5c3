"""A processor's own dictionary or model is copied beside the recordings when its study is added.

So it is in every backup, and editing or moving the original cannot change a stored trial's sound.
"""

import hashlib
from pathlib import Path
from tempfile import TemporaryDirectory

from app.durable import durable_file, put_in_place
from app.folders import recordings_folder
from app.studies.schema import Study
from auditory.processors import Processor

_FILE_SETTINGS = {"kernels": "dictionary", "enhancer": "model"}
_FOLDER = "_processors"


def with_kept_files(study: Study) -> Study:
    return study.model_copy(
        update={"processors": {name: _kept(one) for name, one in study.processors.items()}}
    )


def located(processor: Processor) -> Processor:
    """Stored settings name a kept file relative to the data folder, which may have moved."""
    setting = _FILE_SETTINGS.get(processor.kind)
    if not (setting and (name := str(getattr(processor, setting))).startswith(f"{_FOLDER}/")):
        return processor
    return processor.model_copy(update={setting: str(recordings_folder() / name)})


def _kept(processor: Processor) -> Processor:
    setting = _FILE_SETTINGS.get(processor.kind)
    if not (setting and (path := Path(getattr(processor, setting))).suffix and path.is_file()):
        return processor
    content = path.read_bytes()
    name = f"{_FOLDER}/{hashlib.sha256(content).hexdigest()}{path.suffix}"
    kept = recordings_folder() / name
    if not kept.exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=recordings_folder(), prefix=".") as scratch:
            with durable_file(partial := Path(scratch, kept.name)) as file:
                file.write(content)
            put_in_place(partial, kept)
    return processor.model_copy(update={setting: name})
