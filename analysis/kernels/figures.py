"""Figures of kernels, their codes and the study's results."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from analysis.kernels.study import PAIRINGS
from analysis.report.style import COLOURS, FONT_PT, GREY, INK, label_axes, legend, panels, series, title
from analysis.report.words import number
from auditory.kernels.coding import Spikes
from auditory.kernels.dictionary import RATE_HZ, Kernels, peak_frequencies_hz

_KERNEL_AXIS = "Kernel, from low to high frequency"


def dictionary_figure(kernels: Kernels) -> Figure:
    figure, (panel,) = panels(size_in=(7.5, 0.55 * -(-len(kernels) // 4) + 0.3))
    width_ms = 1000 * max(map(len, kernels)) / RATE_HZ
    for index, (kernel, peak_hz) in enumerate(zip(kernels, peak_frequencies_hz(kernels), strict=True)):
        left_ms, height = index % 4 * 1.1 * width_ms, -(index // 4)
        times_ms = left_ms + 1000 * np.arange(len(kernel)) / RATE_HZ
        panel.plot(times_ms, height + 0.33 * kernel / np.abs(kernel).max(), color=COLOURS[0], linewidth=0.6)
        panel.text(left_ms, height + 0.38, f"{index}: {peak_hz:,.0f} Hz", fontsize=FONT_PT - 1, color=INK)
    panel.spines["left"].set_visible(False)
    panel.spines["bottom"].set_bounds(0, width_ms)
    panel.set(yticks=[], xticks=[0, width_ms], xticklabels=["0", f"{width_ms:.0f} ms"])
    return figure


def spikegrams(codes: Mapping[str, Spikes]) -> Figure:
    figure, axes = panels(len(codes), columns=1, size_in=(7.5, 1.5), sharex=True, sharey=True)
    for panel, (name, spikes) in zip(axes, codes.items(), strict=True):
        # A learned kernel may begin with a long quiet stretch, so each atom is drawn at its peak.
        peaks = np.array([np.abs(kernel).argmax() for kernel in spikes.kernels])
        times_s = (spikes.onset + peaks[spikes.kernel]) / RATE_HZ
        sizes = 5 * np.abs(spikes.amplitude)
        panel.scatter(times_s, spikes.kernel, s=sizes, color=INK, linewidths=0, rasterized=True)
        title(panel, f"{name}: {spikes.kernels_per_s:,.0f} atoms a second")
    label_axes(axes, "Time (s)", "Kernel")
    return figure


def srr_figure(curves: pd.DataFrame, clean: pd.Series) -> Figure:
    noises = curves.groupby("noise", sort=False)
    figure, axes = panels(noises.ngroups, columns=2, sharex=True, sharey=True)
    for panel, (noise, rows) in zip(axes, noises, strict=True):
        panel.plot(clean.index, clean, color=GREY, linestyle="--", label="clean")
        for index, (snr_db, curve) in enumerate(rows.groupby("snr_db")):
            rates, mean, sd = curve["kernels_per_s"], curve["srr_db"], curve["sd_db"]
            label = f"{number(snr_db, 'g')} dB SNR"
            panel.plot(rates, mean, markevery=4, markersize=4, label=label, **series(index))
            panel.fill_between(
                rates, mean - sd, mean + sd, color=series(index)["color"], alpha=0.12, linewidth=0
            )
        title(panel, noise)
    label_axes(axes, "Kernels a second", "SRR (dB)")
    legend(figure)
    return figure


def quality_figure(means: pd.DataFrame, measure: str) -> Figure:
    noises = means.groupby("noise", sort=False)
    figure, axes = panels(noises.ngroups, columns=2, size_in=(3.4, 2.3), sharex=True, sharey=True)
    for panel, (noise, rows) in zip(axes, noises, strict=True):
        for index, (pairing, label) in enumerate(PAIRINGS.items()):
            panel.plot(rows["snr_db"], rows[f"{measure}_{pairing}"], label=label, **series(index))
        panel.set_xticks(rows["snr_db"])
        title(panel, noise)
    label_axes(axes, "SNR (dB)", measure.upper())
    legend(figure)
    return figure


def use_figure(use: pd.DataFrame) -> Figure:
    noises = use.groupby("noise", sort=False)
    figure, axes = panels(noises.ngroups, columns=2, size_in=(3.4, 2.3), sharex=True, sharey=True)
    for panel, (noise, rows) in zip(axes, noises, strict=True):
        points = 100 * rows["difference"]
        panel.bar(rows["kernel"], points.clip(lower=0), color=COLOURS[0], label="more for noisy speech")
        panel.bar(rows["kernel"], points.clip(upper=0), color=COLOURS[1], label="more for the noise alone")
        title(panel, noise)
    label_axes(axes, _KERNEL_AXIS, "Difference in share (points)")
    legend(figure)
    return figure
