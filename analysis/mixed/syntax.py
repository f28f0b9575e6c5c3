"""The text of a formula as a tree. Only names, numbers, operators and the functions below get through."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from auditory.errors import EarbenchError

MAX_CHARACTERS = 4000
MAX_TOKENS = 500
MAX_NESTING = 20

# Each function's arguments in R's order, and how many of them must be given.
FUNCTIONS = {
    "cbind": (("successes", "failures"), 2),
    "factor": (("x",), 1),
    "as.factor": (("x",), 1),
    "relevel": (("x", "ref"), 2),
    "scale": (("x", "center", "scale"), 1),
    "poly": (("x", "degree", "raw"), 2),
    "offset": (("object",), 1),
    **dict.fromkeys(["I", "log", "log2", "log10", "sqrt", "exp", "abs"], (("x",), 1)),
}
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_PRECEDENCE = {"~": 1, "|": 2, "||": 2, **dict.fromkeys(COMPARISONS, 3)}
_PRECEDENCE |= {"+": 4, "-": 4, "*": 5, "/": 5, "%in%": 6, ":": 7, "^": 9}
_SIGN_PRECEDENCE = 8
_RESERVED = re.compile(
    r"if|else|repeat|while|function|for|in|next|break|TRUE|FALSE|NULL|Inf|NaN|NA(_\w+_)?|\.\.\d+|\.\.\."
)
_NAME = r"(?:[^\W\d_]|\.(?!\d))[\w.]*"
_TOKEN = re.compile(
    rf"""\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<name>{_NAME})
    |`(?P<quoted>[^`\x00-\x1f]+)`
    |(?P<text>"[^"\x00-\x1f]*"|'[^'\x00-\x1f]*')
    |(?P<symbol>\|\||%in%|[=!<>]=|[-~+*/:^|(),=<>]))""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Node:
    """Part of a formula. Two nodes are equal if R would print them alike, as `source`."""

    source: str
    kind: str = field(compare=False)  # name, number, text, flag, call, brackets, sign or operator
    value: str = field(compare=False)
    parts: tuple["Node", ...] = field(default=(), compare=False)
    keywords: tuple[str, ...] = field(default=(), compare=False)

    def calls(self, *functions: str) -> bool:
        return self.kind == "call" and self.value in functions

    def applies(self, *operators: str) -> bool:
        return self.kind == "operator" and self.value in operators

    @property
    def arguments(self) -> dict[str, "Node"]:
        return dict(zip(self.keywords, self.parts, strict=True))

    @property
    def columns(self) -> list[str]:
        """The table's columns that this part reads."""
        if self.kind == "name":
            return [self.value]
        return list(dict.fromkeys([column for part in self.parts for column in part.columns]))


def r_name(name: str) -> str:
    """A column's name as R code, in backticks if it needs them."""
    if re.fullmatch(_NAME, name) and not _RESERVED.fullmatch(name):
        return name
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"


def r_text(text: str) -> str:
    """Text as an R string."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(c if c.isprintable() else f"\\U{{{ord(c):x}}}" for c in escaped) + '"'


def r_number(number: float) -> str:
    """A number as R prints it: 15 digits at most, and an exponent only if that is shorter."""
    plain = f"{number + 0.0:.15g}"
    scientific = re.sub(r"\.?0*e", "e", f"{number:.14e}")
    return scientific if len(scientific) < len(plain) else plain


class _Token(NamedTuple):
    kind: str
    text: str


def parse(text: str) -> Node:
    if len(text) > MAX_CHARACTERS:
        raise EarbenchError(f"A formula may have {MAX_CHARACTERS:,} characters at most.")
    parser = _Parser(_tokens(text.rstrip()))
    tree = parser.expression(0, 0)
    parser.expect("end", "", "an operator such as +")
    return tree


def _tokens(text: str) -> list[_Token]:
    tokens, at = [], 0
    while at < len(text):
        match = _TOKEN.match(text, at)
        if not match or not match.lastgroup:
            raise EarbenchError(
                f"The formula can't contain {text[at:].lstrip()[0]!r}. "
                "Put a column's name in backticks if it has unusual characters: `like this`."
            )
        tokens.append(_Token(match.lastgroup, match[match.lastgroup]))
        at = match.end()
    if len(tokens) > MAX_TOKENS:
        raise EarbenchError(f"A formula may have {MAX_TOKENS} names, numbers and symbols at most.")
    return [*tokens, _Token("end", "")]


class _Parser:
    def __init__(self, tokens: list[_Token]) -> None:
        self.ahead = tokens[::-1]

    def accept(self, symbol: str) -> bool:
        found = self.ahead[-1] == ("symbol", symbol)
        if found:
            self.ahead.pop()
        return found

    def expect(self, kind: str, text: str, wanted: str) -> None:
        token = self.ahead.pop()
        if token != (kind, text):
            raise _unexpected(token, wanted)

    def expression(self, above: int, depth: int) -> Node:
        if depth > MAX_NESTING:
            raise EarbenchError(f"A formula may nest brackets and operators {MAX_NESTING} deep at most.")
        left = self.operand(depth)
        while self.ahead[-1].kind == "symbol" and _PRECEDENCE.get(self.ahead[-1].text, 0) > above:
            operator = self.ahead.pop().text
            # Powers alone group from the right.
            right = self.expression(_PRECEDENCE[operator] - (operator == "^"), depth + 1)
            spaced = operator if operator in ("^", ":", "/") else f" {operator} "
            left = Node(left.source + spaced + right.source, "operator", operator, (left, right))
        return left

    def operand(self, depth: int) -> Node:
        token = kind, text = self.ahead.pop()
        if kind == "number":
            return Node(r_number(float(text)), "number", text)
        if kind == "text":
            return Node(r_text(text[1:-1]), "text", text[1:-1])
        if kind == "name" and self.accept("("):
            return self.call(text, depth)
        if kind == "name" and text in ("TRUE", "FALSE"):
            return Node(text, "flag", text)
        if kind in ("name", "quoted"):
            return Node(r_name(text), "name", text)
        if text in ("+", "-"):
            inner = self.expression(_SIGN_PRECEDENCE, depth + 1)
            return Node(text + inner.source, "sign", text, (inner,))
        if text == "(":
            inner = self.expression(_PRECEDENCE["~"], depth + 1)
            self.expect("symbol", ")", "a closing bracket")
            return Node(f"({inner.source})", "brackets", "", (inner,))
        raise _unexpected(token, "a column's name")

    def call(self, function: str, depth: int) -> Node:
        if function not in FUNCTIONS:
            raise EarbenchError(f"A formula can't call {function}(). It can use {', '.join(FUNCTIONS)}.")
        names, required = FUNCTIONS[function]
        given: list[tuple[str | None, Node]] = []
        while not given or self.accept(","):
            keyword = None
            if self.ahead[-1].kind == "name" and self.ahead[-2] == ("symbol", "="):
                keyword = self.ahead.pop().text
                self.ahead.pop()
            given.append((keyword, self.expression(_PRECEDENCE["|"], depth + 1)))
        self.expect("symbol", ")", "a closing bracket")
        free = iter([name for name in names if name not in dict(given)])
        keywords = tuple(keyword or next(free, "") for keyword, _ in given)
        if len(set(keywords)) < len(keywords) or not set(names[:required]) <= set(keywords) <= set(names):
            raise EarbenchError(f"{function}() takes these arguments: {', '.join(names)}.")
        inside = ", ".join(
            f"{keyword} = {part.source}" if keyword else part.source for keyword, part in given
        )
        return Node(f"{function}({inside})", "call", function, tuple(part for _, part in given), keywords)


def _unexpected(token: _Token, wanted: str) -> EarbenchError:
    found = "ends" if token.kind == "end" else f"has {token.text!r}"
    return EarbenchError(f"The formula {found} where it needs {wanted}.")
