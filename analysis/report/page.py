"""One self-contained HTML page of sections, sentences, tables and figures. It holds no script.

    page = Page("Power of the cvcv study")
    page.section("Results")
    page.text("Forty listeners give 83% power.")
    page.table(frame, name="power", caption="Power by number of listeners.", formats={"power": ".0%"})
    page.figure(figure, name="power", caption="Power, with 95% intervals.")
    page.write(folder)  # report.html, tables/power.csv and figures/power.svg

Everything passed in is text, and is escaped.
"""

import base64
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from html import escape
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from analysis.report.style import to_svg
from analysis.report.words import column_text, heading
from analysis.tables import write_csv

#: Allows the page's own styles and embedded figures, and nothing else. A server can send it as a header.
CONTENT_SECURITY_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_STYLE = Path(__file__).with_name("page.css")


class Page:
    def __init__(self, title: str, *, subtitle: str = "") -> None:
        self.title = title
        self.subtitle = subtitle
        self._body: list[str] = []
        self._contents: list[str] = []
        self._tables: dict[str, pd.DataFrame] = {}
        self._files: dict[str, str] = {}
        self._n_figures = 0
        self._n_shown_tables = 0

    def section(self, title: str) -> None:
        """Start a section, which the table of contents lists."""
        anchor = f"section-{len(self._contents) + 1}"
        self._contents.append(f'<li><a href="#{anchor}">{escape(title)}</a></li>')
        self._body.append(f'<h2 id="{anchor}">{escape(title)}</h2>')

    def subsection(self, title: str) -> None:
        self._body.append(f"<h3>{escape(title)}</h3>")

    def text(self, *sentences: str) -> None:
        """One paragraph. Empty sentences are skipped."""
        if any(sentences):
            self._body.append(f"<p>{escape(' '.join(filter(None, sentences)))}</p>")

    def notice(self, text: str) -> None:
        """A paragraph that the reader must not miss."""
        self._body.append(f'<p class="notice">{escape(text)}</p>')

    def bullets(self, items: Iterable[str]) -> None:
        if listed := "".join(f"<li>{escape(item)}</li>" for item in items if item):
            self._body.append(f"<ul>{listed}</ul>")

    def code(self, text: str) -> None:
        self._body.append(f"<pre>{escape(text)}</pre>")

    @contextmanager
    def folded(self, summary: str) -> Iterator[None]:
        """What is added inside is hidden until the reader opens it."""
        self._body.append(f"<details><summary>{escape(summary)}</summary>")
        try:
            yield
        finally:
            self._body.append("</details>")

    def table(
        self,
        frame: pd.DataFrame,
        *,
        name: str,
        caption: str,
        formats: Mapping[str, str] | None = None,
        max_rows: int = 60,
    ) -> None:
        """Show a table's columns (not its index), and keep all of it, unrounded, for `tables/NAME.csv`.

        `formats` gives format specifications by column, such as ".1f" or ".0%". Other fractions get two
        decimals, and columns called `p` or `p_…` are written as p values.
        """
        path = self.data(frame, name=name)
        self._n_shown_tables += 1
        shown = frame.head(max_rows)
        kinds = [' class="number"' if pd.api.types.is_numeric_dtype(kind) else "" for kind in shown.dtypes]
        head = "".join(
            f'<th scope="col"{kind}>{escape(heading(str(column)))}</th>'
            for column, kind in zip(shown, kinds, strict=True)
        )
        columns = [
            [
                f"<td{kind}>{escape(cell)}</td>"
                for cell in column_text(column, (formats or {}).get(str(label)))
            ]
            for (label, column), kind in zip(shown.items(), kinds, strict=True)
        ]
        rows = "\n".join(f"<tr>{''.join(row)}</tr>" for row in zip(*columns, strict=True))
        cut = f" The first {max_rows} of {len(frame):,} rows." if len(frame) > max_rows else ""
        label = f"Table {self._n_shown_tables}"
        self._body.append(
            f"<figure>{_caption(label, caption + cut, path)}"
            f'<div class="scroll" tabindex="0" role="region" aria-label="{label}">'
            f"<table><thead><tr>{head}</tr></thead><tbody>\n{rows}\n</tbody></table></div></figure>"
        )

    def data(self, frame: pd.DataFrame, *, name: str) -> str:
        """Keep a table for `tables/NAME.csv` without showing it. Returns that path."""
        path = self._free_path("tables", name, "csv")
        self._tables[path] = frame
        return path

    def figure(self, figure: Figure, *, name: str, caption: str) -> None:
        """Embed a figure, and keep it for `figures/NAME.svg`."""
        svg = to_svg(figure)
        path = self._free_path("figures", name, "svg")
        self._files[path] = svg
        self._n_figures += 1
        label = f"Figure {self._n_figures}"
        source = "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
        alt = escape(f"{label}: {caption.split('. ')[0]}")
        self._body.append(
            f'<figure><img alt="{alt}" src="{source}">{_caption(label, caption, path)}</figure>'
        )

    def attach(self, filename: str, text: str) -> None:
        """Keep a text file, such as a script, to be written beside the page."""
        self._files[filename] = text

    def _free_path(self, folder: str, name: str, suffix: str) -> str:
        stem = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[-100:] or "untitled"
        path, copy = f"{folder}/{stem}.{suffix}", 1
        while path in self._tables or path in self._files:
            copy += 1
            path = f"{folder}/{stem}-{copy}.{suffix}"
        return path

    def html(self) -> str:
        contents = f'<nav aria-label="Contents"><ol>{"".join(self._contents)}</ol></nav>'
        return "\n".join(
            [
                '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">',
                f'<meta http-equiv="Content-Security-Policy" content="{CONTENT_SECURITY_POLICY}">',
                '<meta name="viewport" content="width=device-width, initial-scale=1">',
                f'<meta name="files" content="{escape(" ".join([*self._tables, *self._files]))}">',
                f"<title>{escape(self.title)}</title>",
                f"<style>\n{_STYLE.read_text(encoding='utf-8')}</style></head><body>",
                f"<header><h1>{escape(self.title)}</h1><p>{escape(self.subtitle)}</p></header>",
                contents if len(self._contents) > 2 else "",
                "<main>",
                *self._body,
                "</main></body></html>\n",
            ]
        )

    def write(self, folder: Path, filename: str = "report.html") -> Path:
        """Write the page with its tables, figures and attachments, and return the page's path.

        Tables and figures that an earlier page left here are removed, so none can be taken for current.
        """
        earlier = (folder / filename).read_bytes()[:200_000] if (folder / filename).is_file() else b""
        for files in re.findall(rb'<meta name="files" content="([^"]*)">', earlier):
            for stale in re.findall(rb"(?:tables|figures)/[a-z0-9-]+\.(?:csv|svg)", files):
                (folder / stale.decode()).unlink(missing_ok=True)
        for path in (filename, *self._tables, *self._files):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
        for path, frame in self._tables.items():
            write_csv(frame, folder / path)
        for path, text in {**self._files, filename: self.html()}.items():
            (folder / path).write_text(text, encoding="utf-8")
        return folder / filename


def _caption(label: str, caption: str, path: str) -> str:
    return f'<figcaption><b>{label}.</b> {escape(caption)} <span class="file">{path}</span></figcaption>'
