"""The second engine: lme4 itself, through pymer4 in another process.

R gets the model's columns as numbers under made-up names, so none of the user's text reaches it.
"""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.mixed import installation
from analysis.mixed.ceiling import find_unbounded
from analysis.mixed.engine import Estimates, Maximum
from analysis.mixed.formula import Terms
from analysis.mixed.link import log_orderings
from analysis.mixed.model import FixedPart, Model
from analysis.mixed.rscript import r_family


class Lme4:
    def __init__(self, model: Model, counts: np.ndarray) -> None:
        self.model, self.counts = model, counts
        self._merged = model.merged_counts(counts)
        self._maxima: dict[Terms, Maximum] = {}

    def maxima(self, models: Sequence[Terms]) -> list[Maximum]:
        if wanted := [terms for terms in dict.fromkeys(models) if terms not in self._maxima]:
            self._fit(wanted, in_full=False)
        return [self._maxima[terms] for terms in models]

    def estimates(self) -> Estimates:
        model = self.model
        [answer] = self._fit([model.terms], in_full=True)
        covariances, modes, mode_sds = [], [], []
        for index, size in enumerate(self._sizes()):
            covariance, *by_level = (np.reshape(v, (len(size), -1)) for v in answer["random"][f"z{index}_0"])
            covariances.append(covariance / np.outer(size, size))
            modes.append(by_level[0].T / size)
            mode_sds.append(by_level[1].T / size)
        unbounded = self._maxima[model.terms].unbounded
        scale = _scale(model.fixed, unbounded)
        vcov = scale @ np.reshape(answer["vcov"], scale.shape) @ scale.T
        return Estimates(
            scale @ answer["beta"], vcov, covariances, modes, mode_sds, answer["converged"], unbounded
        )

    def _sizes(self) -> list[np.ndarray]:
        """The size of each random column. lme4's optimiser needs them all near 1."""
        return [np.abs(part.block.z).max(axis=0) for part in self.model.random]

    def _fit(self, models: list[Terms], *, in_full: bool) -> list[dict[str, Any]]:
        model = self.model
        table = {"right": self._merged[0], "wrong": self._merged[1], "known": model.offset[model.cells]}

        def add(prefix: str, matrix: np.ndarray) -> str:
            columns = {f"{prefix}_{index}": column for index, column in enumerate(matrix.T)}
            table.update(columns)
            return " + ".join(["0", *columns])

        groupings, rest = list(model.groups), " + offset(known)" * bool(model.formula.offsets)
        for index, (part, size) in enumerate(zip(model.random, self._sizes(), strict=True)):
            grouping = f"g{groupings.index(part.block.grouping)}"
            table[grouping] = part.block.levels
            rest += f" + ({add(f'z{index}', part.block.z / size)} | {grouping})"
        requests, unbounded = [], []
        for index, terms in enumerate(models):
            fixed = model.fixed_part(terms)
            unbounded.append(find_unbounded(fixed.orthonormal, model.cell_counts(self.counts)))
            x = fixed.matrix.values @ _scale(fixed, unbounded[-1])
            # At a ceiling there is no maximum to be tight about.
            requests.append(
                (f"cbind(right, wrong) ~ {add(f'x{index}', x[model.cells])}{rest}", not unbounded[-1].any())
            )
        job = {"models": requests, "family": r_family(model.link), "floor": bool(model.link.guess)}
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            pd.DataFrame(table).to_csv(folder / "table.csv", index=False)
            (folder / "job.json").write_text(json.dumps(job | {"table": "table.csv", "in_full": in_full}))
            # -P keeps this package's modules, beside the worker, off its import path.
            worker = Path(__file__).with_name("pymer4_worker.py")
            installation.run("python", "-P", worker, "job.json", "answers.json", cwd=folder)
            answers = json.loads((folder / "answers.json").read_text())
        for terms, answer, cells in zip(models, answers, unbounded, strict=True):
            self._maxima[terms] = Maximum(
                answer["loglik"] - log_orderings(self._merged), answer["converged"], cells
            )
        return answers


def _scale(part: FixedPart, unbounded: np.ndarray) -> np.ndarray:
    """Orthonormal columns help lme4, except at a ceiling, where they would send every coefficient to infinity."""
    return np.diag(1 / np.abs(part.matrix.values).max(axis=0)) if unbounded.any() else part.scale
