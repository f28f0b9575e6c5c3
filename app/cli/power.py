"""`earbench power`: rehearse a study on simulated listeners."""

import re
from pathlib import Path
from typing import Any

import click

from app.cli._options import report_option, scheduler_option
from app.cli._progress import with_progress


def _counts(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> list[int]:
    words = re.findall(r"[^\s,;]+", " ".join(texts))
    if not all(re.fullmatch(r"[1-9][0-9]{0,8}", word) for word in words):
        raise click.BadParameter("give whole numbers above 0, such as 12,24,48")
    return [int(word) for word in words]


def _joined(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> str | None:
    return "; ".join(filter(None, map(str.strip, texts))) or None


@click.command()
@click.argument("study")
@report_option("rehearsal")
@click.option(
    "--listeners",
    multiple=True,
    callback=_counts,
    metavar="N,N,…",
    help="Numbers of listeners to try, in all groups together.",
)
@click.option(
    "--trials",
    multiple=True,
    callback=_counts,
    metavar="N,N,…",
    help="Numbers of trials to try, per condition or per staircase.",
)
@click.option(
    "--correct",
    multiple=True,
    callback=_joined,
    metavar="EFFECTS",
    help='Percent correct that you expect, such as "80, vocoded = 70, quiet congruent = 95".',
)
@click.option(
    "--threshold",
    multiple=True,
    callback=_joined,
    metavar="EFFECTS",
    help='For staircases: thresholds that you expect, such as "-6, nasality = -9".',
)
@click.option("--slope", type=float, help="With --threshold: percentage points per unit, or per doubling.")
@click.option(
    "--no-effect", is_flag=True, help="No factor has an effect, so power is the rate of false alarms."
)
@click.option(
    "--pilot",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A trial table, for the effects and spreads that you don't state.",
)
@click.option(
    "--listener-sd", type=float, help="SD between listeners: percentage points, or a threshold's units."
)
@click.option("--item-sd", type=float, help="The same between words or sentences.")
@click.option("--block", help="Rehearse only this block.")
@click.option("--rehearsals", type=int, help="For each size.  [default: 200; fewer for large studies]")
@click.option("--alpha", type=float, default=0.05, show_default=True, help="The level of significance.")
@click.option("--seed", type=int, default=0, show_default=True)
@scheduler_option
def command(study: str, folder: Path, pilot: Path | None, scheduler: str | None, **options: Any) -> None:
    """Rehearse STUDY on simulated listeners: power, thresholds and booth time.

    Unless you state effects or give a pilot, a typical pattern for the task is assumed.
    """
    from analysis.power.report import write_rehearsal
    from analysis.power.wording import summary_text
    from analysis.tables import read_table
    from app.cli._studies import study_named
    from app.rehearsal.power.request import Request
    from app.rehearsal.power.run import rehearse

    request = Request(pilot=None if pilot is None else read_table(pilot), **options)

    def progress(batches: Any, total: int) -> Any:
        # The request has passed its checks. A folder that can't be made should fail before the work, too.
        folder.mkdir(parents=True, exist_ok=True)
        return with_progress(batches, "Rehearsing", total)

    rehearsal = rehearse(study_named(study), request, scheduler=scheduler, progress=progress)
    click.echo(summary_text(rehearsal, every_length=bool(request.trials)))
    click.echo(write_rehearsal(rehearsal, folder))
