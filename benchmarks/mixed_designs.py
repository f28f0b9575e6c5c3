"""Simulated studies for the mixed-model benchmarks, each with its true effects."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

FEATURES = ["compactness", "graveness", "nasality", "sibilation", "sustention", "voicing"]


@dataclass
class Study:
    """`eta` is each row's true fixed part. `spreads` lists (grouping, what it multiplies, SD)."""

    formula: str
    trials: pd.DataFrame
    eta: pd.Series
    spreads: list[tuple[str, pd.Series | float, float]]
    guess: float = 0.0

    def answers(self, rng: np.random.Generator) -> np.ndarray:
        eta = self.eta.to_numpy(float)
        for grouping, multiplier, sd in self.spreads:
            codes, levels = pd.factorize(self.trials[grouping])
            eta = eta + np.asarray(multiplier) * rng.normal(0, sd, len(levels))[codes]
        return (rng.random(len(eta)) < self.guess + (1 - self.guess) * expit(eta)).astype(int)

    def table(self, rng: np.random.Generator) -> pd.DataFrame:
        return self.trials.assign(correct=self.answers(rng))


def crossed(listeners: int, **factors) -> pd.DataFrame:
    """Every listener in every combination. `who` is the listener's number."""
    index = pd.MultiIndex.from_product([range(listeners), *factors.values()], names=["who", *factors])
    trials = index.to_frame(index=False)
    return trials.assign(participant="P" + trials["who"].astype(str))


def with_items(trials: pd.DataFrame) -> pd.DataFrame:
    return trials.assign(item="w" + trials["word"].astype(str))


def rise_fall() -> Study:
    trials = crossed(
        15, change=["both", "level", "pitch"], direction=["fall", "rise"], repeats=[2, 10], again=range(10)
    )
    eta = 0.4 + 0.6 * (trials["repeats"] == 10) - 0.3 * (trials["change"] == "level")
    formula = "correct ~ change * direction * factor(repeats) + (1 | participant)"
    return Study(formula, trials, eta, [("participant", 1.0, 0.6)])


def words(random: str) -> Study:
    """60 listeners in two groups hear 90 words, in a Latin square of six conditions."""
    trials = with_items(crossed(60, word=range(90)))
    condition = (trials["word"] + trials["who"] // 2) % 6
    trials["group"] = np.where(trials["who"] % 2, "trained", "control")
    trials["exposure"] = np.array(["a", "b", "c"])[condition % 3]
    trials["congruency"] = np.where(condition < 3, "congruent", "incongruent")
    clash = condition >= 3
    eta = 1.0 + 0.2 * (condition % 3) - 0.5 * clash
    spreads = [("participant", 1.0, 0.7), ("participant", clash, 0.5)]
    if random == "slope":
        spreads.append(("item", 1.0, 0.5))
        terms = "(1 + congruency | participant) + (1 | item)"
    else:
        spreads += [("participant", condition == cell, 0.35) for cell in (1, 2, 4, 5)]
        terms = "(1 + exposure * congruency | participant)"
    return Study(f"correct ~ group * exposure * congruency + {terms}", trials, eta, spreads)


def cvcv(quiet_logit: float) -> Study:
    """Thirty-six conditions, of which those in quiet can be put at or near 100%."""
    trials = with_items(crossed(60, word=range(90)))
    condition = (trials["word"] + trials["who"] // 6) % 6
    trials["processing"] = np.where(trials["who"] % 2, "vocoded", "none")
    trials["repeats"] = np.array([2, 4, 8])[trials["who"] // 2 % 3]
    trials["exposure"] = np.array(["multiple", "quiet", "single"])[condition % 3]
    trials["congruency"] = np.where(condition < 3, "congruent", "incongruent")
    eta = (1.3 - 0.5 * (trials["exposure"] == "single")).mask(trials["exposure"] == "quiet", quiet_logit)
    formula = (
        "correct ~ exposure * congruency * processing * factor(repeats) + (1 | participant) + (1 | item)"
    )
    return Study(formula, trials, eta, [("participant", 1.0, 0.6), ("item", 1.0, 0.4)])


def rhyme_test(again: int) -> Study:
    trials = crossed(
        6, snr=["high", "low", "mid"], level=["a", "b", "c"], word=range(192), again=range(again)
    )
    trials = with_items(trials).assign(feature=np.array(FEATURES)[trials["word"] % 6])
    eta = 1.6 + 0.7 * trials["snr"].map({"low": -1, "mid": 0, "high": 1}) + 0.2 * (trials["word"] % 6 - 2.5)
    formula = "correct ~ feature * snr + level + (1 | participant) + (1 | item)"
    return Study(formula, trials, eta, [("participant", 1.0, 0.35), ("item", 1.0, 0.7)])


def online(listeners: int) -> Study:
    trials = with_items(crossed(listeners, word=range(192)))
    trials["feature"] = np.array(FEATURES)[trials["word"] // 32]
    trials["snr"] = (trials["who"] + trials["word"]) % 4 - 1.5
    eta = 1.5 + 0.6 * trials["snr"] + 0.2 * (trials["word"] // 32 - 2.5)
    spreads = [("participant", 1.0, 0.6), ("participant", trials["snr"], 0.25), ("item", 1.0, 0.7)]
    return Study("correct ~ feature + snr + (1 + snr | participant) + (1 | item)", trials, eta, spreads)


def two_choices(speech_logit: float) -> Study:
    trials = crossed(
        20, masker=["babble", "pink", "speech"], snr=[-2, -1, 0, 1, 2], ear=["left", "right"], again=range(6)
    )
    formula = "correct ~ masker + snr * ear + (1 | participant)"
    eta = 0.4 + 1.0 * trials["snr"] + speech_logit * (trials["masker"] == "speech")
    return Study(formula, trials, eta, [("participant", 1.0, 0.7)], guess=0.5)
