"""`earbench lme4`: R, lme4 and pymer4, for `earbench fit --engine lme4`."""

from pathlib import Path

import click


@click.group("lme4")
def command() -> None:
    """Install R's lme4, to check Earbench's mixed models against it."""


@command.command()
def install() -> None:
    """Install R, lme4 and pymer4 from conda-forge, in a folder of their own (2.5 GB).

    Needs micromamba, mamba or conda. EARBENCH_LME4 chooses the folder.
    """
    from analysis.mixed import installation

    installation.install()
    click.echo(f"lme4 is ready in {installation.folder()}")


@command.command()
@click.argument("script", type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path))
def run(script: Path) -> None:
    """Run an R script, such as a report's, with that R and in the script's own folder."""
    from analysis.mixed import installation

    click.echo(installation.run("Rscript", script, cwd=script.parent), nl=False)
