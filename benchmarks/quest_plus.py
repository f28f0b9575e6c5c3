"""Bias and spread of QUEST+ with simulated listeners, beside a two-down one-up staircase of the same length.

python benchmarks/quest_plus.py
"""

import math
import time

import numpy as np

from app.adaptive import QuestPlus, Transformed

TRACKS = 500
RANGE = {"setting": "snr_db", "easiest": 10, "hardest": -30, "max_trials": 60}
#: Choices, the curve's midpoint and its width from 10% to 90%, in dB.
LISTENERS = [(2, -10, 12), (2, -10, 4), (2, -20, 12), (6, -10, 12), (2, 7, 12), (2, 15, 12)]


def errors_db(rule, midpoint_db, width_db):
    """Against the point of the listener's curve that the rule aims for. Also the CPU seconds per trial."""
    rng, errors, trials = np.random.default_rng(0), [], 0
    rise, slope = 0.98 * (1 - rule.chance), 2 * math.log(9) / width_db
    true_db = midpoint_db - math.log(rise / (rule.target_accuracy - rule.chance) - 1) / slope
    cpu_s = time.process_time()
    for _ in range(TRACKS):
        state = rule.begin()
        while not state.outcome:
            p_right = rule.chance + rise / (1 + math.exp(-slope * (state.value - midpoint_db)))
            state = rule.advance(state, rng.random() < p_right)
        trials += state.trials
        errors += [] if state.threshold is None else [state.threshold - true_db]
    return np.array(errors), (time.process_time() - cpu_s) / trials


for choices, midpoint_db, width_db in LISTENERS:
    print(f"{choices} choices, midpoint {midpoint_db} dB, width {width_db} dB")
    shared = RANGE | {"chance": 1 / choices}
    for rule in (
        QuestPlus(**shared),
        Transformed(**shared, start=6, steps=[4, 4, 2], reversals=0, average_last=8),
    ):
        errors, trial_s = errors_db(rule, midpoint_db, width_db)
        spread = f"bias {errors.mean():+.2f} dB, SD {errors.std():.2f} dB, " if len(errors) > 1 else ""
        print(
            f"  {rule.rule:12} {len(errors) / TRACKS:4.0%} get a threshold, {spread}{trial_s * 1e6:.0f} µs a trial"
        )
