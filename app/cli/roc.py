"""`earbench roc`: signal detection on any table."""

from pathlib import Path
from typing import Any

import click

from app.cli._options import include_option

#: So that the numbers can be pasted into R.
_PLAIN = str.maketrans("−–", "--")
_TITLES = {
    "group": "Means across listeners, with the area's 95% interval and a t test against 0.5",
    "pooled": "All trials pooled, with DeLong's 95% interval (which takes trials as independent)",
    "comparison": "Difference between the two scores' areas, by DeLong's paired test",
    "listeners": "Each listener, with DeLong's 95% interval",
}


@click.command()
@click.argument("table", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--truth", metavar="COLUMN", help="Says whether the signal was there.")
@click.option("--score", metavar="COLUMN", help="The answers: yes/no, or ratings that grow towards yes.")
@click.option("--signal", metavar="VALUE", help="The value of --truth that marks it, if not 1, true or yes.")
@click.option("--by", metavar="COLUMN", multiple=True, help="A condition. May be repeated.")
@click.option("--participant", metavar="COLUMN", help="Names the listeners, if not participant or subject.")
@click.option("--yes-from", type=float, help="The lowest rating that is a yes.  [default: the upper half]")
@click.option("--compare", metavar="COLUMN", help="A second score for the same trials, for a paired test.")
@include_option
@click.option("--listeners", "each", is_flag=True, help="Also print each listener's values.")
@click.option("--json", "as_json", is_flag=True, help="Print every table, and the curves, as JSON.")
def command(table: Path, each: bool, as_json: bool, **options: Any) -> None:
    """Hits, false alarms, d-prime and ROC areas.

    Earbench's own trial table needs no options. For another, give --truth and --score.
    """
    import json
    import math

    from analysis.report.words import column_text
    from analysis.roc import analyse_roc
    from analysis.tables import read_table

    frame = read_table(table, text=list(filter(None, [options["participant"]])))
    result = analyse_roc(frame, **options)
    tables = {name: found for name in (*_TITLES, "curves") if (found := getattr(result, name)) is not None}
    if as_json:
        records = {
            name: found.astype(object).where(found.notna() & (found != math.inf), None).to_dict("records")
            for name, found in tables.items()
        }
        click.echo(json.dumps(records | {"notes": result.notes}, indent=2))
        return
    for name, title in _TITLES.items():
        if name in tables and (each or name != "listeners"):
            shown = tables[name].drop(columns=["hits", "false_alarms"], errors="ignore")
            text = shown.apply(column_text, fractions=".3f").to_string(index=False)
            click.echo(f"{title}\n{text}\n".translate(_PLAIN))
    click.echo("\n".join(result.notes))
