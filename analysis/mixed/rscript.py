"""An R script that refits models from their CSV, with nothing but lme4."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from analysis.mixed.formula import term_name
from analysis.mixed.link import Link
from analysis.mixed.model import Model
from analysis.mixed.syntax import r_number, r_text
from analysis.mixed.variables import is_factor
from analysis.tables import LEFT_OUT

if TYPE_CHECKING:
    from analysis.mixed.fit import Fit

_PREAMBLE = r"""# Refits Earbench's mixed models with lme4. Run it from its own folder: Rscript THIS_FILE
suppressPackageStartupMessages(library(lme4))

read_trials <- function(path) {
  lines <- readLines(path, encoding = "UTF-8", warn = FALSE)
  table <- read.csv(text = sub("^\ufeff", "", lines), colClasses = "character", check.names = FALSE,
                    na.strings = "", strip.white = TRUE, encoding = "UTF-8")
  # An apostrophe keeps spreadsheets from running a cell as a formula.
  table[] <- lapply(table, function(column) sub("^'([-=+@])", "\\1", column))
  table
}

number <- function(text) {
  words <- c(true = 1, yes = 1, t = 1, y = 1, false = 0, no = 0, f = 0, n = 0)
  ifelse(tolower(text) %in% names(words), words[tolower(text)], suppressWarnings(as.numeric(text)))
}

refit <- function(title, formula, data, family, earbench_loglik) {
  data$.complete <- complete.cases(data[all.vars(formula)])  # so that every test uses the same rows
  fit <- function(formula) {
    if (!any(c("|", "||") %in% all.names(formula))) return(glm(formula, family, data, subset = .complete))
    # update() writes "- 1" last, where lme4 overlooks it if only random terms come before.
    right <- formula[[3]]
    if (identical(right, bquote(.(right[[2]]) - 1))) formula[[3]] <- call("+", 0, right[[2]])
    glmer(formula, data, family, subset = .complete,
          control = glmerControl(optimizer = "bobyqa", optCtrl = list(maxfun = 2e5)))
  }
  cat("\n====", title, "====\n")
  model <- fit(formula)
  print(summary(model), correlation = FALSE)
  cat(sprintf("\nLog-likelihood: %.4f in R, %.4f in Earbench\n", logLik(model), earbench_loglik))

  # Type II tests: each term, given all the others that don't contain it.
  inside <- attr(terms(model), "factors") > 0
  without <- function(terms) {
    if (!length(terms)) return(logLik(model))
    logLik(fit(update(formula, paste(c(". ~ .", terms), collapse = " - "))))
  }
  tests <- lapply(colnames(inside), function(term) {
    containing <- colnames(inside)[colSums(inside[inside[, term], , drop = FALSE]) == sum(inside[, term])]
    larger <- without(setdiff(containing, term))
    smaller <- without(containing)
    chisq <- 2 * as.numeric(larger - smaller)
    df <- attr(larger, "df") - attr(smaller, "df")
    data.frame(chisq, df, p = pchisq(chisq, df, lower.tail = FALSE), row.names = term)
  })
  if (length(tests)) print(do.call(rbind, tests))
  invisible(model)
}
"""


@dataclass(frozen=True)
class Refit:
    """A fit, and the rows of the CSV that it was given: those whose columns hold the text in `where`."""

    fit: "Fit"
    title: str = "Model"
    where: Mapping[str, str] = field(default_factory=dict)


def r_script(csv: str, models: Iterable[Refit]) -> str:
    """`csv` is the path of a comma-separated UTF-8 table, from the script's folder."""
    sections = [f"trials <- read_trials({r_text(csv)})\nmodels <- list()", *map(_section, models)]
    return "\n\n".join([_PREAMBLE.rstrip(), *sections]) + "\n"


def r_family(link: Link) -> str:
    if not link.guess:
        return f'binomial("{link.name}")'
    return f"""local({{  # p = guess + (1 - guess) * F(eta)
  guess <- {r_number(link.guess)}
  plain <- make.link("{link.name}")
  link <- structure(class = "link-glm", list(
    name = "{link.name} above chance", valideta = plain$valideta,
    linkfun = function(p) plain$linkfun(pmin(pmax((p - guess) / (1 - guess), 0.02), 0.98)),  # starts only
    linkinv = function(eta) guess + (1 - guess) * plain$linkinv(eta),
    mu.eta = function(eta) (1 - guess) * plain$mu.eta(eta)))
  binomial(link)
}})"""


def _section(refit: Refit) -> str:
    fit, model = refit.fit, refit.fit.model
    lines = [f"# {''.join(c if c.isprintable() else ' ' for c in note)}" for note in fit.notes]
    lines.append("d <- trials")
    for name, value in refit.where.items():
        lines.append(f"d <- d[{_column(name)} %in% {r_text(str(value))}, ]")
    for reason in LEFT_OUT:
        if reason in fit.left_out:
            lines.append(f"d <- d[!number({_column(model.trials.headers[reason])}) %in% 1, ]")
    for name in model.formula.columns:
        lines.append(f"{_column(name)} <- {_conversion(model, name)}")
    lines += [
        f'options(contrasts = c("contr.{fit.contrast_coding}", "contr.poly"))',
        f"family <- {r_family(model.link)}",
        f"formula <- {_formula(model)}",
        f"models[[{r_text(refit.title)}]] <- refit({r_text(refit.title)}, formula, d, family, {fit.loglik:.6f})",
    ]
    return "\n".join(lines)


def _column(name: str) -> str:
    return f"d[[{r_text(name)}]]"


def _conversion(model: Model, name: str) -> str:
    text = _column(model.trials.headers.get(name, name))
    values = (model.trials.outcome_columns | model.trials.columns).get(name)
    if values is None or not is_factor(values):
        return f"number({text})"
    if set(values.categories) <= {"FALSE", "TRUE"}:
        return f"as.logical(number({text}))"
    return f"factor({text}, levels = c({', '.join(map(r_text, values.categories))}))"


def _formula(model: Model) -> str:
    """The formula as written, unless Earbench had to leave something out."""
    formula = model.formula
    if model.terms == formula.fixed and {part.term for part in model.random} == set(formula.random):
        return formula.source
    random = [f"({part.term.effects.source} | {term_name(part.term.grouping)})" for part in model.random]
    right = [model.terms.source, *(offset.source for offset in formula.offsets), *random]
    return f"{formula.response.source} ~ {' + '.join(right)}"
