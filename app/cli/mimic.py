"""`earbench mimic`: a model of the cochlea beside people, in the rhyme test."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from app.cli._listeners import settings_option, workers_option
from app.cli._options import report_option, scheduler_option
from app.cli._progress import with_progress
from app.rehearsal.kinds import COCHLEAR_KINDS
from auditory.errors import EarbenchError

if TYPE_CHECKING:
    import pandas as pd

    from app.studies.schema import Study


@click.command("mimic")
@click.argument("table", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@report_option("mimic")
@click.option(
    "--study", metavar="STUDY", help="What people took.  [default: the one that TABLE names, or drt]"
)
@click.option(
    "--listener", "kind", type=click.Choice(COCHLEAR_KINDS), default="cochlea-closed", show_default=True
)
@click.option(
    "--search",
    type=click.Choice(["match", "match-sd", "score", "none"]),
    default="match",
    show_default=True,
    help="For the least χ², the least within-one-SD measure, or the fewest errors. What is --set stays fixed.",
)
@settings_option
@click.option(
    "--floor", "floors_db", type=float, multiple=True, metavar="DB", help="A floor to try. Can be repeated."
)
@click.option(
    "--runs",
    type=click.IntRange(1, 1000),
    default=4,
    show_default=True,
    help="How often the model hears each word when it is judged.",
)
@click.option("--word", help="The word whose internal representation is shown.")
@click.option("--seed", type=int, default=0, show_default=True)
@workers_option
@scheduler_option
def command(
    table: Path | None,
    folder: Path,
    study: str | None,
    kind: str,
    search: Literal["match", "match-sd", "score", "none"],
    settings: dict[str, str],
    floors_db: tuple[float, ...],
    runs: int,
    word: str | None,
    seed: int,
    workers: int | None,
    scheduler: str | None,
) -> None:
    """Fit a cochlear model to people's rhyme test.

    Without a TABLE of trials, the people are those of Messing's thesis.
    """
    from analysis.mimic.report import headline, options, write_report
    from analysis.tables import read_table
    from app.rehearsal.mimic import mimic

    trials = read_table(table) if table else None
    result = mimic(
        trials,
        study=_study(study, trials),
        kind=kind,
        aim=None if search == "none" else search,
        settings=settings,
        floors_db=floors_db,
        runs=runs,
        word=word,
        seed=seed,
        workers=workers,
        scheduler=scheduler,
        progress=with_progress,
    )
    click.echo(f"{headline(result)}\nThe model: {options(result.mimic)}")
    click.echo(write_report(result, folder))


def _study(given: str | None, trials: "pd.DataFrame | None") -> "Study":
    from analysis.mimic.people import rhyme_trials
    from app.cli._studies import study_named

    names = [] if given or trials is None else rhyme_trials(trials).get("study", [])
    named = sorted({name for name in names if isinstance(name, str)})
    if len(named) > 1:
        raise EarbenchError(
            f"The table holds several studies: {', '.join(named)}. Name the design with --study."
        )
    try:
        return study_named(given or (named[0] if named else "drt"))
    except EarbenchError as error:
        if not named:
            raise
        raise EarbenchError(
            f"The table comes from the study '{named[0]}'. Give its file with --study."
        ) from error
