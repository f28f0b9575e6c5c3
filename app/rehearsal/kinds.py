"""Listeners by name. Each kind's code is slow to import, so it loads only when asked for."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from auditory.errors import EarbenchError

if TYPE_CHECKING:
    from app.rehearsal.hearing import Hear, Model

PSYCHOMETRIC, RECOGNISER = "psychometric", "recogniser"
COCHLEAR_KINDS = ("gammatone", "cochlea-open", "cochlea-closed")
KINDS = (PSYCHOMETRIC, *COCHLEAR_KINDS, RECOGNISER)


def model_of(listener: "str | Hear", settings: Mapping[str, Any]) -> "Model | None":
    """The model behind a kind, an address or a function. The psychometric listener has none."""
    if isinstance(listener, str) and listener in COCHLEAR_KINDS:
        from app.rehearsal.cochlear import CochlearModel
        from auditory.cochlea.matching import Mimic

        return CochlearModel(Mimic.of_settings(listener, settings))
    if isinstance(listener, str) and listener not in KINDS and ":" not in listener:
        raise EarbenchError(
            f"There is no listener '{listener}'. Choose from {', '.join(KINDS)}, "
            "or give your own as file.py:function or module:function."
        )
    if settings:
        raise EarbenchError(f"Only these listeners have settings: {', '.join(COCHLEAR_KINDS)}.")
    if listener == PSYCHOMETRIC:
        return None
    if listener == RECOGNISER:
        from app.rehearsal.recognising import RecogniserModel

        return RecogniserModel()

    from app.rehearsal.own import OwnModel

    model = OwnModel.at(listener) if isinstance(listener, str) else OwnModel.of(listener)
    model.load()
    return model
