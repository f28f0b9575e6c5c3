"""What BIDS and Psych-DS datasets share: labels for file names, JSON files and a README."""

import json
import re
import unicodedata
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from app.export.tables import Tables


def labels(names: Iterable[str]) -> dict[str, str]:
    """Letters and digits only, and distinct in any case. A name keeps its label when more names follow it."""
    labelled: dict[str, str] = {}
    repeats: dict[str, int] = {}
    for name in dict.fromkeys(names):
        label = plain = re.sub("[^A-Za-z0-9]", "", unicodedata.normalize("NFKD", name))[:40] or "x"
        while label.lower() in repeats:
            repeats[plain.lower()] += 1
            label = f"{plain}x{repeats[plain.lower()]}"
        labelled[name], repeats[label.lower()] = label, 1
    return labelled


def _write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, content: Any) -> None:
    _write_text(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")


def methods(tables: Tables) -> dict[str, str]:
    """Each block's method in words. Where versions differ in it, each is given."""
    found: dict[str, dict[str, int]] = {}
    for stored in tables.study.versions.values():
        for block, method in stored.description["methods"].items():
            found.setdefault(block, {}).setdefault(method, stored.number)
    return {
        block: " ".join(f"Version {n}: {text}" if len(texts) > 1 else text for text, n in texts.items())
        for block, texts in found.items()
    }


def summary(tables: Tables) -> str:
    return f"Data of the listening study {tables.study.name}, collected with Earbench {version('earbench')}."


def write_readme(folder: Path, tables: Tables, layout: str) -> None:
    caution = (
        "Practice trials, interrupted trials and excluded participants are all here, each flagged with 1 in a "
        "column of its own. Where `calibrated` is 0, sound levels are nominal."
    )
    blocks = [f"## {block}\n\n{method}" for block, method in methods(tables).items()]
    parts = [f"# {tables.title}", summary(tables), layout, caution, *blocks]
    _write_text(folder / "README.md", "\n\n".join(parts) + "\n")
