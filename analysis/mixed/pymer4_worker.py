"""Fits models through pymer4. Runs in lme4's own environment: `python pymer4_worker.py JOB.json ANSWER.json`.

It calls pymer4's glmer function, because the class of that name can't pass optimiser settings to lme4.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pymer4.tidystats.lmerTest import glmer
from pymer4.tidystats.stats import glm
from rpy2.rinterface_lib.embedded import RRuntimeError
from rpy2.robjects import r

# lme4's default of 1e-7 stops short of the maximum. Tighter ones can fail, and with a chance floor they can
# spoil the numerical Hessian, so these are tried in turn.
TOLERANCES = (1e-12, 1e-13, 1e-11, 1e-7)

control = r("""function(tolerance, derivatives) lme4::glmerControl(
    optimizer = "bobyqa", tolPwrss = tolerance, calc.derivs = derivatives, check.nobs.vs.nRE = "ignore",
    check.nobs.vs.nlev = "ignore", check.response.not.const = "ignore", optCtrl = list(maxfun = 1e5))""")
covariance = r("function(m, ...) as.vector(as.matrix(suppressWarnings(vcov(m, ...))))")
converged = r('function(m) if (inherits(m, "glm")) m$converged else m@optinfo$conv$opt == 0')
random_terms = r("""function(m) {
    spread <- lme4::VarCorr(m)
    effects <- as.data.frame(lme4::ranef(m, condVar = TRUE))
    lapply(spread, function(v) {
        own <- effects[effects$term %in% colnames(v), ]
        own <- own[order(match(own$term, colnames(v)), as.integer(as.character(own$grp))), ]
        list(colnames(v)[1], as.vector(v), own$condval, own$condsd)
    })
}""")


def fit_mixed(
    formula: str, frame: pl.DataFrame, family: Any, *, in_full: bool, floor: bool, tight: bool
) -> Any:
    for tolerance in TOLERANCES[:-1] if tight else ():
        try:
            model = glmer(formula, frame, family=family, control=control(tolerance, in_full))
        except RRuntimeError:
            continue
        if not (in_full and floor):
            return model
        ratio = np.divide(covariance(model), covariance(model, **{"use.hessian": False}))
        if (np.abs(ratio[:: round(len(ratio) ** 0.5) + 1] - 1) < 0.4).all():
            return model
    return glmer(formula, frame, family=family, control=control(TOLERANCES[-1], in_full))


def answer(job: dict[str, Any], formula: str, tight: bool) -> dict[str, Any]:
    frame, family, mixed = (
        pl.read_csv(job["table"], infer_schema_length=None),
        r(job["family"]),
        "|" in formula,
    )
    if mixed:
        model = fit_mixed(formula, frame, family, in_full=job["in_full"], floor=job["floor"], tight=tight)
    else:
        model = glm(formula, frame, family=family, control=r("glm.control(1e-12, 200)"))
    result: dict[str, Any] = {"loglik": r["logLik"](model)[0], "converged": bool(converged(model)[0])}
    if job["in_full"]:
        result["beta"] = list(r("lme4::fixef" if mixed else "coef")(model))
        result["vcov"] = list(covariance(model))
        terms = random_terms(model) if mixed else []
        result["random"] = {term[0][0]: [list(part) for part in list(term)[1:]] for term in terms}
    return result


if __name__ == "__main__":
    job = json.loads(Path(sys.argv[1]).read_text())
    Path(sys.argv[2]).write_text(json.dumps([answer(job, *model) for model in job["models"]]))
    # Releasing pymer4's thousands of R objects one by one would take longer than the fit.
    r("unlink(tempdir(), recursive = TRUE)")
    os._exit(0)
