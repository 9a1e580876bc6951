"""A formula is arithmetic on named signals, and nothing else. It is parsed into a tree, and never run as code."""

import ast
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache, reduce

import numpy as np

from monitor.arrays import Floats

LONGEST, DEEPEST = 20_000, 100  # characters, and operations inside one another

_OF_ONE = {
    "sqrt": np.sqrt,
    "abs": np.abs,
    "exp": np.exp,
    "log": np.log,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "radians": np.radians,
    "degrees": np.degrees,
}
_OF_TWO = {"atan2": np.arctan2}
_OF_SEVERAL: dict[str, Callable[..., Floats]] = {
    "min": lambda *values: np.min(values, axis=0),
    "max": lambda *values: np.max(values, axis=0),
    "sum": lambda *values: np.sum(values, axis=0),
    "mean": lambda *values: np.mean(values, axis=0),
    "median": lambda *values: np.median(values, axis=0),
    "hypot": lambda *values: reduce(np.hypot, values),
}
_OPERATIONS: dict[str, Callable[..., Floats]] = {**_OF_ONE, **_OF_TWO, **_OF_SEVERAL}
FUNCTIONS = list(_OPERATIONS)
_OPERATIONS |= {"Add": np.add, "Sub": np.subtract, "Mult": np.multiply, "Div": np.divide, "Pow": np.power}
_OPERATIONS |= {"USub": np.negative, "UAdd": np.positive}

_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|(?P<name>`[^`]+`|[^\W\d]\w*)|(?P<space>\s)"
    r"|(?P<sign>[-+*/(),])|(?P<other>.)"
)
_HINTS = {
    "^": " Write ** for a power.",
    "`": " A name in backticks needs one at each end.",
    "\N{MINUS SIGN}": " Write - for minus.",
    "\N{EN DASH}": " Write - for minus.",
    "\N{MULTIPLICATION SIGN}": " Write * to multiply.",
}


@dataclass(frozen=True)
class Operation:
    name: str
    operands: "tuple[Node, ...]"


Node = Operation | str | float  # text is a signal's name


@dataclass(frozen=True)
class Formula:
    """
    >>> formula = parse("0.004 * (`raw digits` - 5000) + 1 / t")
    >>> formula.names, formula.value({"raw digits": np.array([5500, 5500]), "t": np.array([2, 0])}).tolist()
    (['raw digits', 't'], [2.5, nan])
    """

    root: Node

    @property
    def names(self) -> list[str]:
        """In the order written."""
        return list(dict.fromkeys(_names_in(self.root)))

    def value(self, signals: Mapping[str, Floats]) -> Floats:
        """NaN where any step has no finite result, though the next might hide that, as in min(1 / 0, 3)."""
        is_sound = np.ones(len(signals[self.names[0]]), bool)

        def value_of(node: Node) -> Floats:
            if isinstance(node, Operation):
                values = _OPERATIONS[node.name](*map(value_of, node.operands))
            else:
                values = signals[node] if isinstance(node, str) else np.full(len(is_sound), node)
            is_sound[~np.isfinite(values)] = False
            return values

        with np.errstate(all="ignore"):
            values = value_of(self.root)
        return np.where(is_sound, values, np.nan)


def _names_in(node: Node) -> Iterator[str]:
    if isinstance(node, str):
        yield node
    elif isinstance(node, Operation):
        for operand in node.operands:
            yield from _names_in(operand)


@lru_cache(4096)
def parse(text: str) -> Formula:
    """Raises ValueError, with the place of the fault."""
    if len(text) > LONGEST:
        raise ValueError(f"a formula may have {LONGEST} characters. Give a part of it a signal of its own")
    text = text.strip()
    # Python's parser gives the grammar. It sees x's in place of each name and number, so any name will do.
    tokens = {token.start(): token for token in _TOKEN.finditer(text)}
    try:
        tree = ast.parse("".join(map(_masked, tokens.values())), mode="eval").body
    except SyntaxError as error:
        place = min(error.offset or len(text), len(text))
        raise _fault(place - 1, "this is no arithmetic. Look for a missing bracket, * or backtick") from None
    except (RecursionError, MemoryError):
        raise ValueError(f"a formula may be nested {DEEPEST} deep") from None
    formula = Formula(_node(tree, tokens, depth=0))
    if not formula.names:
        raise ValueError("a formula needs at least one signal")
    return formula


def _fault(offset: int, cause: str) -> ValueError:
    return ValueError(f"at character {max(offset, 0) + 1}, {cause}")


def _masked(token: re.Match[str]) -> str:
    if token["other"]:
        hint = _HINTS.get(token[0], " Put a name with such a character in backticks.")
        raise _fault(token.start(), f"{token[0]!r} has no meaning in a formula.{hint}".rstrip("."))
    return token["sign"] or (" " if token["space"] else "x" * len(token[0]))


def _node(tree: ast.expr, tokens: dict[int, re.Match[str]], depth: int) -> Node:
    def operation(name: str, *operands: ast.expr) -> Operation:
        return Operation(name, tuple(_node(operand, tokens, depth + 1) for operand in operands))

    if depth > DEEPEST:
        raise ValueError(f"a formula may be nested {DEEPEST} deep")
    match tree:
        case ast.Name():
            token = _word(tree, tokens)
            return float(token[0]) if token["number"] else token[0].strip("`")
        case ast.BinOp(left, sign, right) if type(sign).__name__ in _OPERATIONS:
            return operation(type(sign).__name__, left, right)
        case ast.UnaryOp(sign, operand):
            return operation(type(sign).__name__, operand)
        case ast.Call(ast.Name() as function, operands, []):
            return operation(_function(_word(function, tokens), len(operands)), *operands)
        case ast.Tuple():
            raise _fault(tree.col_offset, "a comma stands outside a function. Write decimals with a point")
    raise _fault(tree.col_offset, "this is no arithmetic. A formula has + - * / **, brackets and functions")


def _word(tree: ast.Name, tokens: dict[int, re.Match[str]]) -> re.Match[str]:
    token = tokens[tree.col_offset]
    if token.end() != tree.end_col_offset:
        raise _fault(token.end(), "a sign is missing. Write * to multiply, or put the whole name in backticks")
    return token


def _function(token: re.Match[str], count: int) -> str:
    if (name := token[0]) not in FUNCTIONS:
        near = get_close_matches(name.lower(), FUNCTIONS, 1)
        hint = f"Did you mean {near[0]}?" if near else f"Write * to multiply. The functions are {', '.join(FUNCTIONS)}"
        raise _fault(token.start(), f'"{name}" is no function. {hint}')
    if name in _OF_SEVERAL and count < 2:
        raise _fault(token.start(), f"{name} takes two values or more")
    if name not in _OF_SEVERAL and count != (wanted := 1 if name in _OF_ONE else 2):
        raise _fault(token.start(), f"{name} takes {wanted}, not {count} values")
    return name
