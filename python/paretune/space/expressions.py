"""Conditions written as text, evaluated on whole columns of settings and never by `eval`."""

import ast
import operator
import re
from collections.abc import Callable, Collection, Iterator
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from simpleeval import EvalWithCompoundTypes, InvalidExpression

from paretune.arguments import suggestion
from paretune.kernels.arrays import Mask
from paretune.space.listed import Listed
from paretune.space.numeric import Int
from paretune.space.setting import INACTIVE, Cells, Setting
from paretune.space.space import Space
from paretune.values import MAX_EXACT_FLOAT

MAX_LENGTH = 100_000
MAX_DEPTH = 200


def _is_in(value: Any, values: Any) -> Any:
    if isinstance(value, np.ndarray) or (not isinstance(values, str) and np.ndarray in map(type, values)):
        return reduce(np.logical_or, (value == other for other in values), False)
    return value in values


def _add(left: Any, right: Any) -> Any:
    """The zero makes numbers of truth values, so that comparisons can be counted."""
    return 0 + left + right


def _folded(function: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return lambda *values: reduce(function, values if len(values) > 1 else values[0])


# Products and powers are floats, so that no rule can build a huge text, list or integer.
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: _add,
    ast.Sub: lambda left, right: _add(left, -1 * right),
    ast.Mult: lambda left, right: np.multiply(left, right, dtype=np.float64),
    ast.Div: np.true_divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.float_power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Not: operator.not_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.eq,
    ast.IsNot: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: _is_in,
    ast.NotIn: lambda value, values: np.logical_not(_is_in(value, values)),
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "len": len,
    "max": _folded(np.maximum),
    "min": _folded(np.minimum),
    "sum": _folded(_add),
    "round": lambda value, digits=0: np.round(value, digits),
    "int": lambda value: np.trunc(1.0 * value),
    "ceil": lambda value: np.ceil(value),
    "floor": lambda value: np.floor(value),
    "sqrt": lambda value: np.sqrt(value),
    "exp": lambda value: np.exp(value),
    "log": lambda value: np.log(value),
    "log2": lambda value: np.log2(value),
    "log10": lambda value: np.log10(value),
}
_SYNTAX = (
    *(ast.BoolOp, ast.And, ast.Or, ast.IfExp, ast.Compare, ast.BinOp, ast.UnaryOp, ast.Call),
    *(ast.Name, ast.Load, ast.Constant, ast.List, ast.Tuple, ast.Set, ast.Subscript, *OPERATORS),
)


class Expression:
    """A condition on rows of cells.

    A comparison that names an inactive setting is unknown. The condition holds unless it is false whatever
    such comparisons would give.
    """

    def __init__(self, text: str, tree: ast.expr) -> None:
        self.text = text
        self._tree = tree
        self.names = _names_in(tree)
        self._names_by_comparison: dict[ast.expr, tuple[list[str], set[str]]] = {}
        self._evaluator = EvalWithCompoundTypes(dict(OPERATORS), dict(FUNCTIONS), {})

    def holds(self, space: Space, cells: Cells) -> Mask:
        try:
            with np.errstate(all="ignore"):
                return self._truth(self._tree, space, cells, if_unknown=True)
        except (InvalidExpression, ArithmeticError, LookupError, TypeError, ValueError) as error:
            raise ValueError(f"the rule {self.text!r} cannot be evaluated: {error}") from None

    def _truth(self, node: ast.expr, space: Space, cells: Cells, if_unknown: bool) -> Mask:
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return ~self._truth(node.operand, space, cells, not if_unknown)
        if not isinstance(node, ast.BoolOp):
            return self._comparison(node, space, cells, if_unknown)
        # As in Python, an operand sees only the rows that the earlier ones have left open.
        is_and = isinstance(node.op, ast.And)
        truth = self._truth(node.values[0], space, cells, if_unknown)
        for operand in node.values[1:]:
            if len(rows := np.flatnonzero(truth == is_and)):
                truth[rows] = self._truth(operand, space, cells[rows], if_unknown)
        return truth

    def _comparison(self, node: ast.expr, space: Space, cells: Cells, if_unknown: bool) -> Mask:
        """Numbers take part as columns. The rows are grouped by any other value, which stays itself."""
        if node not in self._names_by_comparison:
            self._names_by_comparison[node] = _names_in(node), _needed_as_scalars(node)
        names, scalars = self._names_by_comparison[node]
        scalars = scalars | {name for name in names if not _is_numeric(space.settings[name])}
        truth = np.full(len(cells), if_unknown)
        is_known = (cells[:, [space.positions[name] for name in names]] != INACTIVE).all(axis=1)
        for rows in _groups(cells[:, [space.positions[name] for name in scalars]], np.flatnonzero(is_known)):
            for name in names:
                own = cells[rows[:1] if name in scalars else rows, space.positions[name]]
                column = space.settings[name].column(own)
                self._evaluator.names[name] = column.item() if name in scalars else column.astype(np.float64)
            value = self._evaluator.eval(self.text, node)
            truth[rows] = value != 0 if isinstance(value, np.ndarray) else bool(value)
        return truth


def parse_rule(text: str, settings: Collection[str]) -> list[Expression]:
    """Return the conditions that a rule joins by `and`."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"a rule has at most {MAX_LENGTH:,} characters, not {len(text):,}")
    quoted: dict[str, str] = {}

    def placeholder(match: re.Match[str]) -> str:
        quoted[name := f"_quoted_{len(quoted)}_"] = match[1]
        return name

    try:
        tree = ast.parse(f"({re.sub('`([^`]+)`', placeholder, text)}\n)", mode="eval").body
        _require_shallow(tree)
        tree = _Names(quoted).visit(tree)
        _check(tree, settings)
    except SyntaxError as error:
        raise ValueError(
            f"the rule {text!r:.200} is no expression ({error.msg}). Write it as in Python, such as "
            "'width % heads == 0', and put a name such as `lambda` or `drop-rate` in backticks"
        ) from None
    except (RecursionError, MemoryError):
        raise ValueError(f"the rule {text!r:.200} is nested over {MAX_DEPTH} deep") from None
    except ValueError as error:
        raise ValueError(f"the rule {text!r:.200} {error}") from None
    return [Expression(text, part) for part in _conjuncts(_as_logic(tree))]


class _Names(ast.NodeTransformer):
    """Makes one name of `model.depth`, and of what stood in backticks."""

    def __init__(self, quoted: dict[str, str]) -> None:
        self._quoted = quoted

    def visit_Name(self, node: ast.Name) -> ast.Name:
        return ast.Name(self._quoted.get(node.id, node.id), ast.Load())

    def visit_Attribute(self, node: ast.Attribute) -> ast.Name:
        return ast.Name(ast.unparse(node), ast.Load())


def _require_shallow(tree: ast.AST) -> None:
    level = [tree]
    for _ in range(MAX_DEPTH):
        if not (level := [child for node in level for child in ast.iter_child_nodes(node)]):
            return
    raise RecursionError


def _check(tree: ast.expr, settings: Collection[str]) -> None:
    for node in ast.walk(tree):
        if isinstance(node, ast.BitAnd | ast.BitOr | ast.BitXor | ast.Invert):
            raise ValueError("uses & | ^ or ~; write `and`, `or`, `not`, or ** for a power")
        if not isinstance(node, _SYNTAX):
            raise ValueError(f"uses {type(node).__name__}, which text cannot; give a function instead")
        if isinstance(node, ast.Call) and (called := ast.unparse(node.func)) not in FUNCTIONS:
            raise ValueError(f"calls {called!r}, which is unknown; {suggestion(called, FUNCTIONS)}")
    for name in _names_in(tree):
        if name not in settings:
            raise ValueError(f"names {name!r}, which is no setting; {suggestion(name, settings)}")
    if not _names_in(tree):
        raise ValueError("names no setting")
    if isinstance(tree, ast.BinOp | ast.Tuple | ast.List | ast.Set):
        raise ValueError("is no condition; compare it with something, and give several rules as a list")


def _as_logic(node: ast.expr) -> ast.expr:
    """Spell out `a < b < c` and `x if c else y` with `and`, `or` and `not`."""
    match node:
        case ast.Compare(left, ops, comparators) if len(ops) > 1:
            pairs = zip(ops, pairwise([left, *comparators]), strict=True)
            return ast.BoolOp(ast.And(), [ast.Compare(a, [op], [b]) for op, (a, b) in pairs])
        case ast.IfExp(test, body, orelse) if ast.IfExp not in map(type, ast.walk(test)):
            test = _as_logic(test)
            branches = (test, body), (ast.UnaryOp(ast.Not(), test), orelse)
            return ast.BoolOp(
                ast.Or(), [ast.BoolOp(ast.And(), [case, _as_logic(then)]) for case, then in branches]
            )
        case ast.BoolOp(op, values):
            return ast.BoolOp(op, list(map(_as_logic, values)))
        case ast.UnaryOp(ast.Not(), operand):
            return ast.UnaryOp(ast.Not(), _as_logic(operand))
    return node


def _conjuncts(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And):
        return [part for value in node.values for part in _conjuncts(value)]
    return [node]


def _names_in(tree: ast.AST) -> list[str]:
    nodes = list(ast.walk(tree))
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    return list(dict.fromkeys(node.id for node in nodes if isinstance(node, ast.Name) and node not in called))


def _needed_as_scalars(tree: ast.expr) -> set[str]:
    """Return the names that something within a comparison branches on, or indexes or hashes by."""
    parts: list[ast.AST] = []
    for node in ast.walk(tree):
        match node:
            case ast.IfExp(part) | ast.UnaryOp(ast.Not(), part) | ast.Subscript(_, part):
                parts.append(part)
            case ast.BoolOp() | ast.Set() | ast.Compare(ops=[_, _, *_]):
                parts.append(node)
            case ast.Compare(left=ast.Tuple() | ast.List()):
                parts.append(node)
    return {name for part in parts for name in _names_in(part)}


def _is_numeric(setting: Setting) -> bool:
    """Tell whether floats hold its values exactly."""
    if isinstance(setting, Listed):
        return setting.holds_numbers
    return not isinstance(setting, Int) or max(-setting.low, setting.high) <= MAX_EXACT_FLOAT


def _groups(keys: Cells, rows: NDArray[np.intp]) -> Iterator[NDArray[np.intp]]:
    """Yield those of `rows` that have equal keys."""
    if len(rows) and keys.shape[1]:
        rows = rows[np.lexsort(keys[rows].T)]
        yield from np.split(rows, np.flatnonzero((keys[rows[1:]] != keys[rows[:-1]]).any(axis=1)) + 1)
    elif len(rows):
        yield rows
