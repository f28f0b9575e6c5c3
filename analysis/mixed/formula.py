"""An lme4 formula expanded into terms, in R's order."""

from collections.abc import Iterable
from dataclasses import dataclass

from analysis.mixed.syntax import Node, parse
from auditory.errors import EarbenchError

MAX_TERMS = 255

Term = tuple[Node, ...]
_Product = frozenset[Node]


def term_name(term: Term) -> str:
    return ":".join(variable.source for variable in term)


@dataclass(frozen=True)
class Terms:
    """The fixed part of a model, or what stands before one bar."""

    intercept: bool
    terms: tuple[Term, ...]

    @property
    def variables(self) -> list[Node]:
        return list(dict.fromkeys(variable for term in self.terms for variable in term))

    @property
    def source(self) -> str:
        return " + ".join([str(int(self.intercept)), *map(term_name, self.terms)])

    def without_terms(self, unwanted: Iterable[Term]) -> "Terms":
        unwanted = set(unwanted)
        return Terms(self.intercept, tuple(term for term in self.terms if term not in unwanted))

    def without_variables(self, unwanted: set[Node]) -> "Terms":
        """What is left if these variables are constant: a:b becomes a, and b becomes the intercept."""
        shortened = dict.fromkeys(tuple(v for v in term if v not in unwanted) for term in self.terms)
        return Terms(self.intercept or () in shortened, tuple(sorted(filter(None, shortened), key=len)))

    def containing(self, term: Term) -> list[Term]:
        """The higher terms of which this one is part."""
        return [other for other in self.terms if set(term) < set(other)]


@dataclass(frozen=True)
class RandomTerm:
    effects: Terms
    grouping: Term
    split: bool  # it came from a double bar


@dataclass(frozen=True)
class Formula:
    source: str
    response: Node
    fixed: Terms
    random: tuple[RandomTerm, ...]
    offsets: tuple[Node, ...]
    columns: tuple[str, ...]

    @property
    def predictors(self) -> list[Node]:
        """The variables of the fixed terms and the random slopes."""
        slopes = [variable for term in self.random for variable in term.effects.variables]
        return list(dict.fromkeys(self.fixed.variables + slopes))

    @property
    def variables(self) -> list[Node]:
        """Every variable after the ~."""
        groupings = [variable for term in self.random for variable in term.grouping]
        return list(dict.fromkeys([*self.predictors, *groupings, *self.offsets]))


def read_formula(text: str) -> Formula:
    tree = parse(text)
    if not tree.applies("~") or tree.parts[0].applies("~"):
        raise EarbenchError("A formula needs one ~, as in: correct ~ condition + (1 | participant)")
    response, right = tree.parts
    if right.applies("|", "||"):
        raise EarbenchError("Put each random term in brackets, as in: (1 | participant)")
    expansion = _Expansion()
    fixed = expansion.terms(right)
    random = [term for bar in dict.fromkeys(expansion.bars) for term in _random_terms(bar)]
    _check_size(len(random))
    offsets = tuple(dict.fromkeys(expansion.offsets))
    return Formula(tree.source, response, fixed, tuple(random), offsets, tuple(tree.columns))


class _Expansion:
    """Wilkinson and Rogers's algebra, which also sets aside the bars and offsets that it meets."""

    def __init__(self) -> None:
        self.intercept = True
        self.seen: list[Node] = []
        self.bars: list[Node] = []
        self.offsets: list[Node] = []

    def terms(self, node: Node) -> Terms:
        products = sorted(self.expand(node, adding=True, alone=True), key=len)
        return Terms(self.intercept, tuple(tuple(sorted(p, key=self.seen.index)) for p in products))

    def expand(self, node: Node, *, adding: bool, alone: bool) -> list[_Product]:
        """`adding` is false after a minus sign, and `alone` inside an interaction."""
        if node.kind == "brackets":
            return self.expand(node.parts[0], adding=adding, alone=alone)
        if node.kind == "sign":
            inner = self.expand(node.parts[0], adding=adding == (node.value == "+"), alone=alone)
            return inner if node.value == "+" else []
        if node.source in ("0", "1") and alone:
            self.intercept = adding == (node.source == "1")
            return []
        if node.applies("|", "||") or node.calls("offset"):
            if not (alone and adding):
                raise EarbenchError(f"({node.source}) can only be added to a formula, with +.")
            (self.offsets if node.calls("offset") else self.bars).append(node)
            return []
        if node.kind == "name" or (node.kind == "call" and node.columns and not node.calls("cbind")):
            self.seen.append(node)
            return [frozenset([node])]
        if node.applies("+", "-"):
            left = self.expand(node.parts[0], adding=adding, alone=alone)
            right = self.expand(node.parts[1], adding=adding == (node.value == "+"), alone=alone)
            return _distinct(left + right) if node.value == "+" else [p for p in left if p not in right]
        if node.applies("^"):
            return _power(self.expand(node.parts[0], adding=adding, alone=False), node.parts[1])
        if node.applies("*", ":", "/", "%in%"):
            left, right = (self.expand(part, adding=adding, alone=False) for part in node.parts)
            return _combine(node.value, left, right)
        raise EarbenchError(f"{node.source} can't be a term of a formula. Arithmetic goes inside I().")


def _combine(operator: str, left: list[_Product], right: list[_Product]) -> list[_Product]:
    if operator == "/":
        return _distinct(left + _combine("%in%", right, left))
    if operator == "%in%":
        right = [frozenset().union(*right)]
    crossed = _distinct([a | b for a in left for b in right])
    return _distinct(left + right + crossed) if operator == "*" else crossed


def _power(base: list[_Product], exponent: Node) -> list[_Product]:
    if not exponent.source.isdecimal() or exponent.source == "0":
        raise EarbenchError("After ^ comes a whole number, as in (a + b + c)^2.")
    products = base
    for _ in range(min(int(exponent.source), MAX_TERMS.bit_length() + 1) - 1):
        products = _combine(":", base, products)
    return products


def _distinct(products: list[_Product]) -> list[_Product]:
    products = list(dict.fromkeys(products))
    _check_size(len(products))
    return products


def _check_size(n_terms: int) -> None:
    if n_terms > MAX_TERMS:
        raise EarbenchError(f"A formula may expand to {MAX_TERMS} terms at most.")


def _random_terms(bar: Node) -> list[RandomTerm]:
    expansion = _Expansion()
    effects = expansion.terms(bar.parts[0])
    if expansion.bars or expansion.offsets or not (effects.intercept or effects.terms):
        raise EarbenchError(f"({bar.source}) needs an intercept or slopes before its bar, and nothing else.")
    parts = [effects]
    if bar.value == "||":
        parts = [Terms(True, ())] * effects.intercept + [Terms(False, (term,)) for term in effects.terms]
    groupings = _groupings(bar.parts[1])
    return [RandomTerm(part, grouping, bar.value == "||") for part in parts for grouping in groupings]


def _groupings(node: Node) -> list[Term]:
    """The groupings after a bar, innermost first: a/b gives b:a and a."""
    if node.kind == "brackets":
        return _groupings(node.parts[0])
    if node.kind == "name" or (node.calls("factor", "as.factor") and node.columns):
        return [(node,)]
    if node.applies("/", ":"):
        outer, inner = map(_groupings, node.parts)
        if node.value == "/":
            return [tuple(dict.fromkeys(grouping + outer[0])) for grouping in inner] + outer
        if len(outer) == len(inner) == 1:
            return [tuple(dict.fromkeys(outer[0] + inner[0]))]
    raise EarbenchError(f"After a bar comes a column, a:b or a/b, not {node.source}.")
