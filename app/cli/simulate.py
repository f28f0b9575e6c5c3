from pathlib import Path

import click

from app.cli._listeners import settings_option, workers_option
from app.cli._options import scheduler_option
from app.cli._progress import with_progress
from app.rehearsal.kinds import KINDS, PSYCHOMETRIC


@click.command("simulate")
@click.argument("study")
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), required=True, help="The CSV to write."
)
@click.option(
    "--listeners", type=click.IntRange(1, 100_000), help="How many.  [default: 12, or 1 of a kind that hears]"
)
@click.option(
    "--listener",
    "kind",
    metavar="KIND",
    default=PSYCHOMETRIC,
    show_default=True,
    help=f"One of {', '.join(KINDS)}; or your own, as file.py:function or module:function.",
)
@settings_option
@click.option("--seed", type=int, default=0, show_default=True)
@workers_option
@scheduler_option
def command(
    study: str,
    output: Path,
    listeners: int | None,
    kind: str,
    settings: dict[str, str],
    seed: int,
    workers: int | None,
    scheduler: str | None,
) -> None:
    """Write the trial table of simulated listeners who take STUDY."""
    from app.cli._studies import study_named
    from app.export.csv_file import write_csv
    from app.rehearsal.kinds import model_of
    from app.rehearsal.simulate import Simulation

    taken, model = study_named(study), model_of(kind, settings)
    simulation = Simulation(taken, model, listeners=listeners or (1 if model else 12), seed=seed)
    rows = with_progress(
        simulation.rows(workers=workers, scheduler=scheduler), "Trials", simulation.trial_count
    )
    count = write_csv(output, simulation.columns, rows)
    click.echo(f"Wrote {count:,} simulated trials to {output}")
