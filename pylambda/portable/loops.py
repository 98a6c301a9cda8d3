"""MAP and its relatives. A body that has no state is lowered once, for all elements."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Final

from pylambda.portable.algebra import as_number, choose, linear, op, within
from pylambda.portable.grids import (
    OMITTED,
    WRONG,
    Form,
    Grid,
    fault_if,
    kept,
    lift,
    make,
    part,
    pick,
    settled,
    stack,
    value_of,
)
from pylambda.portable.plan import MustUnroll, NotPortableError, Plan
from pylambda.portable.recursion import unwind
from pylambda.portable.terms import (
    BLANK,
    ERROR,
    LOGICAL,
    ONE,
    ZERO,
    Listing,
    Term,
    Traits,
    cell,
    constant,
)
from pylambda.portable.values import Caller, Closure, Value, as_grid, failing, held
from pylambda.syntax.nodes import Call, Lambda, Let, Name, Node
from pylambda.syntax.walk import walk

FEW_STEPS: Final = 6


def _one_cell(plan: Plan, value: Value) -> Term:
    """What a body may give. Several cells are an error."""
    grid = as_grid(plan, value)
    several = op(">", op("+", grid.rows, grid.columns), constant(2))
    return value_of(plan, Grid(choose(several, WRONG, grid.at(ONE, ONE)), faults=grid.faults))


def _element(source: Grid, term: Term) -> Grid:
    return Grid(term, form=Form.REFERENCE if source.form is Form.REFERENCE else Form.SCALAR)


def _map(caller: Caller, arguments: Sequence[Value]) -> Value:
    plan, arrays = caller.plan, [as_grid(caller.plan, each) for each in arguments[:-1]]

    def body(*terms: Term) -> Term:
        return _one_cell(plan, caller.call(arguments[-1], list(map(_element, arrays, terms))))

    return lift(plan, arrays, body, [False] * len(arrays))


def _by_line(by_row: bool) -> Callable[[Caller, Sequence[Value]], Value]:
    def lower(caller: Caller, arguments: Sequence[Value]) -> Value:
        plan, array = caller.plan, as_grid(caller.plan, arguments[0])
        height, width = (ONE, array.columns) if by_row else (array.rows, ONE)

        def body(i: Term, j: Term) -> Term:
            line = part(plan, array, i, j, height, width).without(plan.excluded)
            return _one_cell(plan, caller.call(arguments[1], [line]))

        rows, columns = (array.rows, ONE) if by_row else (ONE, array.columns)
        return make(plan, rows, columns, body, array.faults)

    return lower


def sized(plan: Plan, value: Value, which: int) -> Grid:
    """A number of rows or columns, which fails below 1."""
    grid = as_grid(plan, value)
    amount = plan.keep(op("INT", as_number(grid.at(ONE, ONE))), "size")
    grid = Grid(amount).failing([*grid.faults, fault_if(op("<", amount, ONE), WRONG)])
    return grid if grid.cell.kinds == ERROR else replace(grid, cell=plan.size(amount, which))


def _makearray(caller: Caller, arguments: Sequence[Value]) -> Value:
    plan = caller.plan
    rows, columns = sized(plan, arguments[0], 0), sized(plan, arguments[1], 1)
    for size in (rows, columns):
        if size.cell.kinds == ERROR:
            return size

    def body(i: Term, j: Term) -> Term:
        return _one_cell(plan, caller.call(arguments[2], [Grid(i), Grid(j)]))

    return make(plan, rows.cell, columns.cell, body, [*rows.faults, *columns.faults])


class _Fold:
    """REDUCE and SCAN."""

    def __init__(self, caller: Caller, arguments: Sequence[Value]) -> None:
        self.caller = caller
        self.plan = plan = caller.plan
        *initial, source, self.function = arguments
        omitted = not initial or getattr(initial[0], "form", None) is Form.OMITTED
        self.initial = None if omitted else held(plan, initial[0])
        self.source = as_grid(plan, source)
        self.count = plan.size(op("*", self.source.rows, self.source.columns))

    def element(self, step: Term) -> Grid:
        row, column = (ONE, step) if self.source.rows == ONE else (step, ONE)
        if ONE not in (self.source.rows, self.source.columns):
            before, width = op("-", step, ONE), self.source.columns
            row, column = (
                op("+", n, ONE)
                for n in (op("INT", op("/", before, width)), op("MOD", before, width))
            )
        return _element(self.source, pick(self.plan, self.source, row, column))

    def advance(self, state: Value | None, step: Term) -> Value:
        element = self.element(step)
        return element if state is None else self.caller.call(self.function, [state, element])

    def recurrence(self) -> Grid | None:
        """If the states are single values: one block, whose cells each read the one before."""
        plan, first = self.plan, self.initial
        if self.count.capacity <= FEW_STEPS or not (
            first is None or getattr(first, "is_single", False)
        ):
            return None
        return self._tried(lambda: make(plan, self.count, ONE, lambda step, _: self._carried(step)))

    def _tried(self, lower: Callable[[], Grid]) -> Grid | None:
        plan = self.plan
        before = dict(plan.checks), plan.cells
        try:
            return lower()
        except MustUnroll, NotPortableError:
            plan.checks, plan.cells = before
            return None

    def _carried(self, step: Term) -> Term:
        plan, starts = self.plan, op("=", step, ONE)
        first = value_of(plan, as_grid(plan, self.initial or self.element(ONE)))
        guess = Traits(first.kinds & ~BLANK | ERROR, whole=first.traits.whole)
        while not guess.kinds & BLANK and (
            guess.kinds == LOGICAL | ERROR or not guess.kinds & LOGICAL
        ):
            previous = Term("previous", (step,), guess)
            state = previous if self.initial is None else choose(starts, first, previous)
            result = as_grid(plan, self.advance(Grid(state), step))
            if not result.is_single:
                break
            term = value_of(plan, result)
            term = choose(starts, first, term) if self.initial is None else term
            if guess.joined(term.traits) == guess:
                return plan.recurrence(term, step)
            guess = guess.joined(term.traits)
        raise MustUnroll

    def states(self, every_one_is_used: bool = False) -> list[tuple[Term, Value]]:
        """Unrolled: whether each step is taken, and the state after it."""
        plan, state, states = self.plan, self.initial, []
        for step in range(1, self.count.capacity + 1):
            with plan.scope():
                plan.place = plan.place._replace(step=step)
                plan.enter(taken := op("<=", constant(step), self.count))
                state = self.advance(state, constant(step))
                if (
                    every_one_is_used
                    or not self.count.is_constant
                    or len(getattr(state, "faults", ())) > 8
                ):
                    state = held(plan, state, "state")
                states.append((taken, state))
        return states

    def appended(self) -> Grid | None:
        """For a body that only stacks something onto the state, the pieces stacked at once."""
        plan, function = self.plan, self.function
        if not (isinstance(function, Closure) and isinstance(self.initial, Grid)):
            return None
        if (found := _without_state(function.node)) is None:
            return None
        name, self.function = found[0], replace(function, node=found[1])
        turn = Grid.transposed if name == "HSTACK" else lambda grid: grid
        added = self._tried(lambda: self._one_row_each(turn)) or self._stacked(turn)
        return turn(stack(plan, [turn(self.initial), kept(plan, added)]))

    def _one_row_each(self, turn: Callable[[Grid], Grid]) -> Grid:
        """If every piece is a row of one width, the body is lowered once, as MAP's is."""
        plan = self.plan
        with plan.scope():
            step = plan.open(self.count)
            piece = settled(plan, turn(as_grid(plan, self.advance(OMITTED, step))))
        if piece.rows != ONE or not step.axes.isdisjoint(piece.columns.axes):
            raise MustUnroll
        return Grid(piece.cell, self.count, piece.columns, step, piece.across, form=Form.ARRAY)

    def _stacked(self, turn: Callable[[Grid], Grid]) -> Grid:
        plan, rows, pieces = self.plan, ZERO, list[Grid]()
        for taken, state in self.states():
            with plan.scope():
                plan.enter(taken)
                piece = settled(plan, turn(as_grid(plan, state)))
            rows = plan.size(op("+", rows, _count_if(taken, piece.rows, ZERO)))
            height = piece.rows if piece.rows.is_constant else _count_if(taken, piece.rows, ONE)
            width = piece.columns
            if pieces and width != pieces[0].columns:
                width = _count_if(taken, width, pieces[0].columns)
            pieces.append(_if_taken(plan, taken, piece, height, width))
        stacked = stack(plan, pieces)
        return part(plan, stacked, ONE, ONE, rows, stacked.columns)


def _if_taken(plan: Plan, taken: Term, piece: Grid, rows: Term, columns: Term) -> Grid:
    return make(plan, rows, columns, lambda i, j: choose(taken, piece.at(i, j), ZERO))


def _count_if(condition: Term, yes: Term, no: Term) -> Term:
    return within(
        choose(condition, yes, no),
        min(yes.traits.low, no.traits.low),
        max(yes.capacity, no.capacity),
    )


def _without_state(function: Lambda) -> tuple[str, Lambda] | None:
    """`LAMBDA(all, x, VSTACK(all, f(x)))` as VSTACK and `LAMBDA(all, x, VSTACK(f(x)))`."""
    if len(function.parameters) != 2:
        return None
    state, body = function.parameters[0].name.upper(), function.body

    def is_state(node: Node) -> bool:
        return isinstance(node, Name) and node.name.upper() == state

    last = body.body if isinstance(body, Let) else body
    if not (isinstance(last, Call) and isinstance(last.callee, Name) and len(last.arguments) > 1):
        return None
    name = last.callee.name.upper()
    if name not in ("VSTACK", "HSTACK") or not is_state(last.arguments[0]):
        return None
    rebound = isinstance(body, Let) and any(p.name.upper() == state for p, _ in body.bindings)
    if rebound or sum(map(is_state, walk(body))) > 1:
        return None
    piece = replace(last, arguments=last.arguments[1:])
    return name, replace(
        function, body=replace(body, body=piece) if isinstance(body, Let) else piece
    )


def _reduce(fold: _Fold) -> Value:
    if result := fold.appended():
        return result
    if running := fold.recurrence():
        return Grid(running.at(fold.count, ONE))
    states = fold.states()
    exits = [(fold.plan.guards, taken, state) for (taken, _), (_, state) in zip(states[1:], states)]
    return unwind(fold.plan, exits, states[-1][1])


def _scan(fold: _Fold) -> Value:
    plan, source = fold.plan, fold.source
    running = fold.recurrence()
    if running is None:
        terms = [choose(taken, _one_cell(plan, state), ZERO) for taken, state in fold.states(True)]
        running = make(plan, fold.count, ONE, lambda step, _: _one_of(plan, terms, step))

    def state(i: Term, j: Term) -> Term:
        before = op("*", op("-", i, ONE), source.columns)
        return pick(plan, running, op("+", before, j), ONE)

    return make(plan, source.rows, source.columns, state)


def _one_of(plan: Plan, terms: Sequence[Term], position: Term, first: int = 1) -> Term:
    if len(terms) == 1:
        return terms[0]
    if not any(term.axes or term.is_carried for term in terms):
        plan.spend(len(terms))
        listing = Listing([[plan.fitted(term)] for term in terms], plan.label("states"))
        return cell(listing, linear((1, position), plus=1 - first), ONE)
    half = len(terms) // 2
    early, late = (
        _one_of(plan, terms[:half], position, first),
        _one_of(plan, terms[half:], position, first + half),
    )
    return plan.bounded(choose(op("<", position, constant(first + half)), early, late))


def _folding(finish: Callable[[_Fold], Value]) -> Callable[[Caller, Sequence[Value]], Value]:
    def lower(caller: Caller, arguments: Sequence[Value]) -> Value:
        plan, fold = caller.plan, _Fold(caller, arguments)
        with plan.scope():
            plan.excluded = plan.excluded.union(fold.source.faults)
            result = finish(fold)
        return failing(plan, result, fold.source.faults)

    return lower


LOOPS: Final[dict[str, Callable[[Caller, Sequence[Value]], Value]]] = {
    "MAP": _map,
    "BYROW": _by_line(True),
    "BYCOL": _by_line(False),
    "MAKEARRAY": _makearray,
    "REDUCE": _folding(_reduce),
    "SCAN": _folding(_scan),
}
