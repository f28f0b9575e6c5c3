"""Does a listener lean on the weak regions of speech, as the recogniser on Mandel's poster did?

    earbench simulate bubbles --listener recogniser -o recogniser.csv
    python benchmarks/weak_regions.py recogniser.csv

The cells of each sentence are sorted into thirds by the speech's level. Two made-up listeners, who hear the
same bubbles and need only the strongest or only the weakest third, show what either answer would look like.
"""

import json
import sys

import numpy as np
import pandas as pd
from scipy import signal

from analysis import read_table
from analysis.importance import STEP_ERB, STEP_S, audibility, importance_maps
from analysis.tables import usable_trials
from auditory.corpus import bundled
from auditory.erb import erb_number

THIRDS = ["weak", "middle", "strong"]


def thirds(item, trials, grid):
    """Each cell's third, 0 to 2, and -1 before and after the sentence."""
    speech, onset_s = bundled("bubbles")[item].sound, trials["speech_onset_s"].iloc[0]
    transform = signal.ShortTimeFFT.from_window(
        "hann", speech.rate_hz, 882, 882 - round(STEP_S * speech.rate_hz)
    )
    placed = speech.placed(at_s=onset_s - grid.times_s[0], duration_s=trials["duration_s"].iloc[0])
    power = transform.spectrogram(placed.samples, p0=0, p1=len(grid.times_s))
    apart = (erb_number(transform.f) - erb_number(grid.frequencies_hz)[:, None]) / STEP_ERB
    power = np.exp(-np.square(apart) / 2) @ power
    start_s, stop_s = np.add(speech.active_span_s, onset_s)
    during = (grid.times_s >= start_s) & (grid.times_s <= stop_s)
    return np.where(during, np.digitize(power, np.quantile(power[:, during], [1 / 3, 2 / 3])), -1)


def measures(item, trials, rng):
    real = importance_maps(trials, rng)["sentence"]
    third = thirds(item, trials, real)
    centres = [np.array(json.loads(text)) for text in trials["bubble_centres"]]
    heard = audibility(centres, real.times_s, real.frequencies_hz)
    made_up = {}
    for number in (2, 0):
        glimpsed = heard[:, third == number].mean(axis=1)
        made_up[f"needs the {THIRDS[number]} third"] = glimpsed > np.quantile(glimpsed, 1 - real.accuracy)
    controls = importance_maps(trials, rng, outcomes=pd.DataFrame(made_up, index=trials.index).astype(float))
    for listener, found in {trials["listener"].iloc[0]: real, **controls}.items():
        row = {"listener": listener, "item": item, "accuracy": found.accuracy}
        for number, name in enumerate(THIRDS):
            row[f"r_{name}"] = found.r[third == number].mean()
        for number, name in enumerate(THIRDS):
            row[f"cells_{name}"] = (found.significant & (found.r > 0) & (third == number)).sum()
        yield row


if __name__ == "__main__":
    table, rng = usable_trials(read_table(sys.argv[1]))[0], np.random.default_rng(0)
    rows = pd.DataFrame(row for item, own in table.groupby("item") for row in measures(item, own, rng))
    print(
        "Mean correlation of audibility with a right answer, and significantly helpful cells, in each third\n"
    )
    print(rows[rows["listener"] == rows["listener"][0]].round(3).to_string(index=False), end="\n\n")
    totals = {name: "sum" if name.startswith("cells") else "mean" for name in rows.columns[2:]}
    print(rows.groupby("listener", sort=False).agg(totals).round(3).to_string())
