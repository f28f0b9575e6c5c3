"""An apostrophe keeps a spreadsheet from running text as a formula. Exports use this too, so it needs no pandas."""

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_GUARDED_STARTS = tuple(f"'{start}" for start in _FORMULA_STARTS)


def guarded(text: str) -> str:
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith(_GUARDED_STARTS) else text
