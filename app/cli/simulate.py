from pathlib import Path

import click

from app.cli._progress import with_progress


@click.command("simulate")
@click.argument("study")
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), required=True, help="The CSV to write."
)
@click.option("--listeners", type=click.IntRange(1, 100_000), default=12, show_default=True)
@click.option(
    "--listener", "kind", type=click.Choice(["psychometric"]), default="psychometric", show_default=True
)
@click.option("--seed", type=int, default=0, show_default=True)
def command(study: str, output: Path, listeners: int, kind: str, seed: int) -> None:
    """Write the trial table of simulated listeners who take STUDY."""
    from app.cli._studies import study_named
    from app.export.csv_file import write_csv
    from app.export.trial_table import table_columns
    from app.rehearsal.simulate import simulate_listener
    from app.running.course import Design
    from app.studies.describe import describe

    design = Design(study_named(study))
    description = describe(design.study)
    rows = (
        row
        for seat in with_progress(range(listeners), "Listeners")
        for row in simulate_listener(design, description, kind=kind, seed=seed, seat=seat)
    )
    count = write_csv(output, table_columns([description]), rows)
    click.echo(f"Wrote {count:,} simulated trials to {output}")
