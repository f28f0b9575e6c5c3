"""`earbench fit`: one mixed model."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from app.cli._options import include_option, scheduler_option
from app.cli._progress import with_progress

if TYPE_CHECKING:
    import pandas as pd

TESTS = {"lrt": "Type II likelihood-ratio tests:", "wald": "Type II Wald tests:"}


@click.command("fit")
@click.argument("table", metavar="CSV", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("formula")
@click.option("--guess", type=float, default=0.0, metavar="P", help="The chance floor: 0.5 with two choices.")
@click.option("--link", type=click.Choice(["logit", "probit"]), default="logit", show_default=True)
@click.option("--contrasts", type=click.Choice(["treatment", "sum"]), default="treatment", show_default=True)
@click.option("--engine", type=click.Choice(["earbench", "lme4"]), default="earbench", show_default=True)
@include_option
@click.option(
    "--test",
    type=click.Choice([*TESTS, "none"]),
    default="lrt",
    show_default=True,
    help="Type II tests of the terms, by likelihood ratio or Wald's.",
)
@click.option(
    "--means",
    metavar="FACTOR",
    multiple=True,
    help="Marginal means and Tukey contrasts. 'a:b' crosses factors; 'a | b' compares a within each b.",
)
@click.option("--odds-ratios", is_flag=True, help="Odds ratios with 95% intervals.")
@click.option("--bootstrap", type=int, metavar="N", help="Intervals from N parametric bootstrap refits.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="The bootstrap's seed.")
@scheduler_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")
def command(
    table: Path,
    formula: str,
    test: str,
    means: tuple[str, ...],
    odds_ratios: bool,
    bootstrap: int | None,
    seed: int,
    scheduler: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Fit one mixed logistic model, written as for lme4.

    \b
    earbench fit trials.csv "correct ~ exposure * congruency + (1 | participant)"
    """
    import atexit
    import gc
    import json

    import numpy as np

    from analysis import glmer, read_table
    from analysis.mixed import summary

    # Collecting numba's objects at exit would take longer than most fits.
    atexit.register(gc.freeze)
    fit = glmer(formula, read_table(table), **settings)
    notes = fit.notes
    tables: dict[str, tuple[str, pd.DataFrame]] = {}
    if test != "none":
        tests = fit.anova(test=test)
        tables["anova"] = TESTS[test], tests
        notes += tests.attrs["notes"]
    if odds_ratios:
        tables["odds_ratios"] = "Odds ratios, with 95% intervals:", fit.odds_ratios()
    for request in means:
        factors, by = (
            [n.strip() for n in side.split(":") if n.strip()] for side in request.partition("|")[::2]
        )
        tables[f"means {request}"] = f"Marginal means of {request}:", fit.marginal_means(factors, by=by)
        tables[f"contrasts {request}"] = f"Tukey contrasts of {request}:", fit.contrasts(factors, by=by)
    if bootstrap is not None:
        drawn = fit.bootstrap(
            bootstrap,
            np.random.default_rng(seed),
            scheduler=scheduler,
            progress=lambda batches, total: with_progress(batches, "Bootstrap", total),
        )
        tables["bootstrap"] = f"Parametric bootstrap, {len(drawn.draws):,} refits:", drawn.intervals()
        notes += drawn.notes

    if as_json:
        extras = {key: summary.records(frame.reset_index()) for key, (_, frame) in tables.items()}
        click.echo(json.dumps(fit.to_dict() | extras | {"notes": notes}, indent=2))
        return
    blocks = [
        block
        for title, frame in tables.values()
        if len(frame)
        for block in summary.table_blocks(title, frame)
    ]
    click.echo(summary.Summary.of(summary.fit_blocks(fit) + blocks + summary.note_blocks(notes)))
