"""What a formula stands for while it is lowered: an array, a function, or a call still to make."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Final, NamedTuple, Protocol

from pylambda.functions.registry import Builtin
from pylambda.portable.algebra import choose
from pylambda.portable.grids import MISSING, Form, Grid, has_failed, kept, make, select
from pylambda.portable.plan import Plan
from pylambda.portable.terms import BLANK, ERROR, FALSE, TEXT, TRUE, Term
from pylambda.syntax.nodes import Lambda, Missing
from pylambda.values.references import Sheet


class Frame(NamedTuple):
    """What the names and references in a piece of formula mean."""

    locals: Mapping[str, Value]
    sheet: Sheet | None  # whose own names are seen
    anchor: tuple[int, int]
    in_prelude: bool = False


@dataclass(frozen=True, eq=False, slots=True)
class Closure:
    node: Lambda
    frame: Frame
    name: str = ""


class Either(NamedTuple):
    """One function or another, as a cell decides."""

    condition: Term
    yes: Value
    no: Value


class Again(NamedTuple):
    """A tail call of a LAMBDA that is running. It is made `when`; `otherwise` is the result."""

    closure: Closure
    arguments: Sequence[Value]
    when: Term = TRUE
    otherwise: Value | None = None


type Value = Grid | Closure | Builtin | Either | Again
type Tail = tuple[Closure, ...]  # the LAMBDAs whose result a value would be, innermost last
WHOLE_FORMULA: Final = Closure(Lambda((), Missing()), Frame({}, None, (1, 1)))  # begins a tail
type Lazy = Callable[[Tail], Value]


class Caller(Protocol):
    plan: Plan

    def call(self, function: Value, arguments: Sequence[Value], tail: Tail = ()) -> Value: ...


def as_grid(plan: Plan, value: Value) -> Grid:
    if not isinstance(value, Grid):
        plan.refuse("a LAMBDA is used as a value, or is kept in an array")
    return value


def held(plan: Plan, value: Value, name: str = "") -> Value:
    """For a value that is used again. Scattered cells are brought together once, for all uses."""
    if not isinstance(value, Grid):
        return value
    term, own = value.cell, value.down.axes | value.across.axes
    if not (term.kinds & BLANK or term.is_carried) and _is_scattered(term, own):
        return make(
            plan,
            value.rows,
            value.columns,
            lambda i, j: plan.store(value.at(i, j), name),
            value.faults,
        )
    return kept(plan, value, name)


def _is_scattered(term: Term, axes: frozenset[Term]) -> bool:
    """Whether it reads cells at positions that are themselves read from cells."""
    indexes = (index for each in term.walk() if each.head == "cell" for index in each.args)
    return any(
        part.head == "cell" and part.axes & axes for index in indexes for part in index.walk()
    )


def merge(plan: Plan, condition: Term, yes: Value, no: Value, tail: Tail = ()) -> Value:
    """`select`, for values of any sort. Tail calls of one LAMBDA become one call."""
    targets = [side.closure for side in (yes, no) if isinstance(side, Again)]
    if targets:
        return _merge_calls(plan, condition, yes, no, max(targets, key=tail.index), tail)
    if yes is no and not condition.kinds & (ERROR | TEXT):
        return yes
    if isinstance(yes, Grid) and isinstance(no, Grid):
        return select(plan, condition, yes, no)
    return Either(condition, yes, no)


def _merge_calls(
    plan: Plan, condition: Term, yes: Value, no: Value, target: Closure, tail: Tail
) -> Again:
    first, second = (
        side
        if isinstance(side, Again) and side.closure is target
        else Again(target, (), FALSE, side)
        for side in (yes, no)
    )
    arguments = first.arguments if first.when != FALSE else second.arguments
    if FALSE not in (first.when, second.when):
        omitted = [
            [getattr(a, "form", None) is Form.OMITTED for a in s.arguments] for s in (first, second)
        ]
        if omitted[0] != omitted[1]:
            plan.refuse("its recursive calls differ in which arguments they leave out")
        pairs = zip(first.arguments, second.arguments)
        arguments = [a if a is b else merge(plan, condition, a, b) for a, b in pairs]
    if first.otherwise is not None and second.otherwise is not None:
        otherwise: Value | None = merge(plan, condition, first.otherwise, second.otherwise, tail)
    else:
        # Where the condition is an error, the recursion stops with that error.
        otherwise = second.otherwise if first.otherwise is None else first.otherwise
        fault = choose(condition, FALSE, FALSE)
        if otherwise is not None:
            otherwise = failing(plan, otherwise, [fault], tail)
        elif fault != FALSE:
            otherwise = Grid(MISSING).failing([fault])
    return Again(target, arguments, choose(condition, first.when, second.when), otherwise)


def failing(plan: Plan, value: Value, faults: Iterable[Term], tail: Tail = ()) -> Value:
    """`value`, unless one of the faults gives an error."""
    faults = [fault for fault in faults if fault != FALSE and fault not in plan.excluded]
    if isinstance(value, Grid):
        return value.failing(faults)
    if not faults:
        return value
    return merge(plan, has_failed(plan, faults), Grid(MISSING).failing(faults), value, tail)
