"""Heavy libraries are optional. What needs them says how to get them."""

from importlib.util import find_spec

from auditory.errors import EarbenchError


def require_extra(extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise EarbenchError(
            f'This needs the {extra} extra. In Earbench\'s folder, run: pip install ".[{extra}]"'
        )
