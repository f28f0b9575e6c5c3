import numpy as np
import pandas as pd
import pytest

from analysis.drt import corrected_score, drt_scores
from analysis.summaries import confusions

FEATURES = ["voicing", "nasality", "sustention", "sibilation", "graveness", "compactness"]
# Messing's table 3.2: errors in four words, with each feature present and then absent.
ERRORS = {
    "HF": [0, 0, 1, 1, 0, 4, 2, 2, 2, 1, 1, 1],
    "HB": [1, 1, 2, 0, 2, 1, 1, 0, 1, 3, 0, 0],
    "LF": [1, 0, 0, 0, 1, 3, 0, 1, 1, 4, 1, 1],
    "LB": [1, 1, 1, 1, 3, 4, 2, 3, 3, 2, 1, 0],
}
SESSION = pd.DataFrame(
    [
        ("P1", quadrant, FEATURES[column // 2], ["present", "absent"][column % 2], float(word >= errors))
        for quadrant, row in ERRORS.items()
        for column, errors in enumerate(row)
        for word in range(4)
    ],
    columns=["participant", "quadrant", "feature", "attribute", "correct"],
)


def test_corrected_scores():
    np.testing.assert_allclose(corrected_score([168, 80, 0], [24, 112, 0]), [75, -16.7, np.nan], atol=0.05)


def test_messings_worked_example():
    cells = drt_scores(SESSION, ["feature", "attribute"]).set_index(["feature", "attribute"])
    errors = [cells["error_percent"][feature, side] for feature in FEATURES for side in ("present", "absent")]
    assert errors == pytest.approx(100 * np.array([3, 2, 4, 2, 6, 12, 5, 6, 7, 10, 3, 2]) / 16)
    assert drt_scores(SESSION, ())["score"][0] == pytest.approx(100 * (130 - 62) / 192)
    quadrants = drt_scores(SESSION, ["quadrant"]).set_index("quadrant")["error_percent"]
    assert quadrants.to_dict() == pytest.approx({name: 100 * sum(row) / 48 for name, row in ERRORS.items()})


def test_the_total_is_the_mean_of_the_features_and_an_empty_cell_is_missing():
    trials = pd.DataFrame(
        {"feature": list("aaaabbc"), "correct": [1, 1, 1, 1, 1, 0, np.nan], "participant": "P"}
    )
    assert drt_scores(trials).set_index("feature")["score"].to_dict() == {"a": 100, "b": 0}
    assert drt_scores(trials, ())["score"][0] == 50


def test_a_planted_weak_feature_is_found():
    rng = np.random.default_rng(0)
    trials = pd.concat([SESSION.assign(participant=f"P{n}") for n in range(20)], ignore_index=True)
    trials["correct"] = rng.random(len(trials)) < np.where(trials["feature"] == "sustention", 0.7, 0.95)
    scores = drt_scores(trials).set_index("feature")
    assert (
        scores["low"]["sustention"]
        < 40
        < scores["high"]["sustention"]
        < scores["low"].drop("sustention").min()
    )


def test_confusions_count_only_answered_trials():
    trials = pd.DataFrame({"response": ["feel", "feel", "veal", None], "correct": [0, 0, 1, np.nan]})
    assert confusions(trials.assign(expected="veal")).to_dict("records") == [
        {"expected": "veal", "response": "feel", "count": 2, "played": 3, "share": 2 / 3}
    ]
