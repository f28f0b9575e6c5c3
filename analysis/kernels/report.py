"""The study's tables and report."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.kernels import figures
from analysis.kernels.study import RATES_PER_S, Result, Study
from analysis.report.page import Page
from analysis.report.words import counted, listed, number
from auditory.kernels.dictionary import peak_frequencies_hz

_EXAMPLE_SNR_DB = 5
_EXAMPLE_S = 3.0
_CONDITION = ["noise", "snr_db"]


def write_report(
    study: Study, results: Sequence[Result], folder: Path, *, dictionary: str, skipped: Sequence[str] = ()
) -> Path:
    subtitle = (
        f"{counted(len(results), 'utterance')} in {counted(len(study.noises), 'noise')} at "
        f"{listed(number(snr_db, 'g') for snr_db in study.snrs_db)} dB SNR. Dictionary: {dictionary}."
    )
    page = Page("Auditory kernels on speech in noise", subtitle=subtitle)
    if study.bundled_voice:
        page.notice("The speech is Earbench's one synthetic voice, not recordings of people.")
    if study.stand_ins:
        page.notice("The four noises are synthetic stand-ins for the railway station of Karslioglu's thesis.")
    if skipped:
        page.notice("These files were left out:")
        page.bullets(skipped)
    shown_db = min(study.snrs_db, key=lambda snr_db: abs(snr_db - _EXAMPLE_SNR_DB))
    _quality_section(page, study, pd.concat([result.scores for result in results], ignore_index=True))
    _srr_section(page, results)
    _use_section(page, study, results, shown_db)
    page.section("Spikegrams")
    examples = study.examples(shown_db, duration_s=_EXAMPLE_S)
    page.figure(
        figures.spikegrams({kind or "clean speech": spikes for kind, spikes in examples.items()}),
        name="spikegrams",
        caption=f"The first utterance, clean and at {number(shown_db, 'g')} dB SNR. "
        "Each dot is an atom, with an area in proportion to its amplitude.",
    )
    page.figure(
        figures.dictionary_figure(study.kernels),
        name="kernels",
        caption="The kernels and their peak frequencies.",
    )
    return page.write(folder)


def srr_curves(results: Sequence[Result]) -> pd.DataFrame:
    """The mean and SD over utterances of the SRR, by condition and rate."""
    curves = pd.DataFrame([result.srr_db.ravel() for result in results])
    rows = results[0].scores[_CONDITION].merge(pd.DataFrame({"kernels_per_s": RATES_PER_S}), how="cross")
    return rows.assign(srr_db=curves.mean(), sd_db=curves.std())


def kernel_use(study: Study, results: Sequence[Result]) -> pd.DataFrame:
    """Each kernel's share of all atoms for noisy speech and for the noise alone, by condition."""
    kernels = pd.DataFrame(
        {"kernel": range(len(study.kernels)), "peak_hz": peak_frequencies_hz(study.kernels)}
    )
    use = results[0].scores[_CONDITION].merge(kernels, how="cross")
    for name in ("speech", "noise"):
        counts = pd.DataFrame(np.sum([getattr(result, f"{name}_use") for result in results], axis=0))
        use[f"{name}_share"] = counts.div(counts.sum(axis=1), axis=0).to_numpy().ravel()
    return use.assign(difference=use["speech_share"] - use["noise_share"])


def _quality_section(page: Page, study: Study, scores: pd.DataFrame) -> None:
    page.section("Reconstruction")
    means = scores.drop(columns="speech").groupby(_CONDITION, sort=False).mean().reset_index()
    change_db = means["output_snr_db"] - means["snr_db"]
    best = means.loc[change_db.idxmax()]
    page.text(
        "Speech is set to RMS 0.1, noise is added, and matching pursuit runs until no atom reaches 0.1.",
        "The output SNR compares the clean speech with all else in the reconstruction of the mixture.",
        f"It differs from the input SNR by {number(change_db.min(), '+.1f')} to",
        f"{number(change_db.max(), '+.1f')} dB, and the best case is {best['noise']} at",
        f"{number(best['snr_db'], 'g')} dB.",
    )
    path = page.data(scores, name="reconstructions")
    page.table(
        means,
        name="conditions",
        caption=f"Means over utterances, which {path} lists. Clean and noisy compare a sound with its own "
        "reconstruction, and both compares the two reconstructions.",
        formats={"snr_db": "g", "kernels_per_s": ",.0f", "srr_db": ".1f", "output_snr_db": ".1f"},
    )
    for measure in study.measures:
        missing = scores.filter(like=f"{measure}_").isna().any(axis=1)
        if missing.any():
            page.notice(
                f"{measure.upper()} gave no score in {int(missing.sum()):,} of {len(scores):,} rows, which its "
                "means leave out. It finds no speech in a very short or very noisy reference."
            )
        if not means.filter(like=f"{measure}_").isna().all(axis=None):
            page.figure(
                figures.quality_figure(means, measure),
                name=measure,
                caption=f"Mean {measure.upper()} by SNR.",
            )
    if "pesq" not in study.measures:
        page.text("The thesis also reports PESQ. Install the pesq package and add --measure pesq to get it.")


def _srr_section(page: Page, results: Sequence[Result]) -> None:
    page.section("Signal-to-residual ratio")
    curves = srr_curves(results)
    clean = pd.Series(np.mean([result.clean_srr_db for result in results], axis=0), index=RATES_PER_S)
    highest = curves[curves["kernels_per_s"] == RATES_PER_S[-1]].groupby("noise")["srr_db"].mean()
    ranked = listed(
        f"{number(db, '.1f')} dB in {noise}" for noise, db in highest.nlargest(len(highest)).items()
    )
    page.text(
        f"At {RATES_PER_S[-1]} kernels a second, clean speech reaches {number(clean.iloc[-1], '.1f')} dB.",
        f"Averaged over SNRs, noisy speech reaches {ranked}.",
    )
    path = page.data(curves, name="srr")
    page.figure(
        figures.srr_figure(curves, clean),
        name="srr",
        caption=f"Mean SRR against the rate of atoms, with no threshold. Bands are ±1 SD. The values are in {path}.",
    )


def _use_section(page: Page, study: Study, results: Sequence[Result], shown_db: float) -> None:
    page.section("Kernel use")
    use = kernel_use(study, results)
    shown = use[use["snr_db"] == shown_db]
    moved = (shown["difference"].abs().groupby(shown["noise"]).sum(min_count=1) / 2).dropna().sort_values()
    if len(moved):
        shares = listed(f"{share:.0%} for {noise}" for noise, share in moved.items())
        page.text(
            f"The share of atoms that would have to change kernel for the two uses to match is {shares}."
        )
    path = page.data(use, name="kernel-use")
    page.figure(
        figures.use_figure(shown),
        name="kernel-use",
        caption=f"Each kernel's share of the atoms for speech at {number(shown_db, 'g')} dB SNR, minus its "
        f"share for the noise alone. Every SNR is in {path}.",
    )
