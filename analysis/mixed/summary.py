"""A fit laid out as lme4 prints it, for a terminal and for a notebook."""

import html
import math
import textwrap
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import pandas as pd

if TYPE_CHECKING:
    from analysis.mixed.fit import Fit

WIDTH = 100
_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))
_HEADINGS = {"estimate": "Estimate", "se": "Std. Error", "z": "z value", "p": "Pr(>|z|)", "chisq": "Chisq"}
_HEADINGS |= {"df": "Df", "lower": "Lower", "upper": "Upper", "probability": "Probability"}
_HEADINGS |= {"odds_ratio": "Odds ratio"}
_HEADINGS |= {
    f"{name}_{end}": end.title() for name in ("probability", "odds_ratio") for end in ("lower", "upper")
}

# Lines of text, and tables of strings whose first row is the heading and first `int` columns are labels.
Block = str | tuple[list[list[str]], int]


class Summary(str):
    """Text that a notebook shows as tables."""

    blocks: list[Block]

    @classmethod
    def of(cls, blocks: Iterable[Block]) -> "Summary":
        blocks = list(blocks)
        summary = cls("\n".join(line for block in blocks for line in _lines(block)))
        summary.blocks = blocks
        return summary

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return "<div>" + "".join(_html(block) for block in self.blocks if block) + "</div>"


def fit_blocks(fit: "Fit") -> list[Block]:
    floor = f", chance floor {fit.guess:g}" if fit.guess else ""
    kind = "mixed model fit by maximum likelihood (Laplace Approximation)" if fit.model.random else "model"
    sizes = [f"{value:.1f}" for value in (fit.aic, fit.bic, fit.loglik, -2 * fit.loglik)]
    blocks: list[Block] = [
        f"Generalized linear {kind} [{fit.engine}]",
        f" Family: binomial ({fit.link}{floor})",
        f"Formula: {fit.formula}",
        "",
        (
            [["AIC", "BIC", "logLik", "-2*log(L)", "df.resid"], [*sizes, str(fit.n_used - fit.n_parameters)]],
            0,
        ),
        "",
    ]
    if fit.model.random:
        random = fit.random
        rows = [["Groups", "Name", "Variance", "Std.Dev.", "Corr" if random["correlations"].any() else ""]]
        for group, term, variance, sd, correlations in random.itertuples(index=False):
            shown = [f"{correlation:.2f}".replace("nan", "NaN") for correlation in correlations]
            rows.append(["" if shown else group, term, _number(variance), _number(sd), *shown])
        blocks += ["Random effects:", (rows, 2)]
    groups = "; ".join(f"{name}, {count}" for name, count in fit.groups.items())
    blocks += [f"Number of obs: {fit.n_used}" + (f", groups: {groups}" if groups else "")]
    blocks += table_blocks("Fixed effects:", fit.fixed)
    return [*blocks, "Signif. codes: 0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"]


def table_blocks(title: str, table: pd.DataFrame) -> list[Block]:
    """Any of a fit's tables, under R's headings."""
    headings = _HEADINGS | ({"p": "Pr(>Chisq)"} if "chisq" in table else {})
    columns = [["", *map(str, table.index.get_level_values(level))] for level in range(table.index.nlevels)]
    formats: dict[str, Callable[[float], str]] = {"p": _p_value, "df": str, "z": "{:.3f}".format}
    for name, values in table.items():
        columns.append([headings[name], *map(formats.get(name, _number), values)])
        if name == "p":
            columns.append(
                ["", *(next((s for limit, s in _STARS if p < limit), "").ljust(3) for p in values)]
            )
    return ["", title, ([list(row) for row in zip(*columns, strict=True)], table.index.nlevels)]


def note_blocks(notes: list[str]) -> list[Block]:
    return ["", "Notes:", *(f"- {note}" for note in notes)] if notes else []


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A table's rows for JSON, which has no NaN or infinity."""

    def plain(value: Any) -> Any:
        if isinstance(value, list):
            return [plain(item) for item in value]
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return [{name: plain(value) for name, value in row.items()} for row in table.to_dict("records")]


def _number(value: float) -> str:
    if pd.isna(value):
        return "NA"
    return f"{value:.4f}" if value == 0 or 1e-3 <= abs(value) < 1e6 else f"{value:.2e}"


def _p_value(p: float) -> str:
    return "< 2e-16" if p < 2e-16 else _number(p)


def _printable(text: str) -> str:
    """A table's text mustn't steer the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)


def _lines(block: Block) -> list[str]:
    if isinstance(block, str):
        return textwrap.wrap(_printable(block), WIDTH, subsequent_indent="  ", break_on_hyphens=False) or [""]
    rows, n_labels = block
    widths = [max(len(row[at]) for row in rows if at < len(row)) for at in range(max(map(len, rows)))]
    return [
        " ".join(
            _printable(cell).ljust(widths[at]) if at < n_labels else cell.rjust(widths[at] + 1)
            for at, cell in enumerate(row)
        ).rstrip()
        for row in rows
    ]


def _html(block: Block) -> str:
    if isinstance(block, str):
        return f"<p>{html.escape(block)}</p>"
    rows, n_labels = block

    def line(row: list[str], tag: str) -> str:
        sides = ["left" if at < n_labels else "right" for at in range(len(row))]
        cells = (
            f'<{tag} style="text-align:{s}">{html.escape(c)}</{tag}>' for s, c in zip(sides, row, strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"

    body = "".join(line(row, "td") for row in rows[1:])
    return f"<table><thead>{line(rows[0], 'th')}</thead><tbody>{body}</tbody></table>"
