"""Compiling hot LAMBDAs, and the loops of folds, to Python functions."""

import ast
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

from pylambda.engine import python_tree as py
from pylambda.engine.analysis import Demand, is_cheap, is_worth_remembering
from pylambda.engine.betting import LOSSES, Bettor, Form
from pylambda.engine.closures import CHECKED_DEPTHS, Closure, Code, check_call
from pylambda.engine.forms import Bare, Cells, Kinds, Layout, Listing, NotUnrollable
from pylambda.engine.listings import as_listing, copied
from pylambda.engine.planes import Planer
from pylambda.engine.remembering import Entry, remembering
from pylambda.engine.running import check_limits
from pylambda.engine.steps import FIRST_PARAMETER, Hoisted, Step
from pylambda.engine.unrolling import Unroller
from pylambda.engine.writer import CLOSURE_NAME, DEPTH_NAME, Writer
from pylambda.values.batches import Value
from pylambda.values.limits import MAX_DEPTH


def compile_entry(code: Code) -> Entry:
    """A function to stand as `code.entry`."""
    writer = Writer()
    arguments, bits = py.name("arguments"), py.literal(CHECKED_DEPTHS)
    needs_check = py.any_of([
        py.compare(DEPTH_NAME, ast.Gt, py.literal(MAX_DEPTH)),
        py.compare(py.binary(DEPTH_NAME, ast.BitAnd, bits), ast.Eq, bits),
        py.name("timed"),
    ])  # fmt: skip
    slots = range(FIRST_PARAMETER, FIRST_PARAMETER + len(code.parameters))
    writer.block += [
        py.when(needs_check, [py.perform(writer.invoke(check_call, arguments, DEPTH_NAME))]),
        py.assign([writer.receive(slot) for slot in slots], arguments),
    ]
    captured = py.attribute(CLOSURE_NAME, "captured")
    for slot in code.body.free:
        if slot < 0:
            writer.locals[slot] = writer.set(py.item(captured, py.literal(slot)))
    result = writer.write(code.body)
    entry = py.function(
        ["closure", "arguments", "depth"], [*writer.block, py.give(result)], writer.table
    )
    return remembering(code, entry) if is_worth_remembering(code) else entry


def as_rows(columns: Sequence[Iterable[Any]]) -> Iterable[Any]:
    """As the compiled loops take them."""
    return columns[0] if len(columns) == 1 else zip(*columns)


def _watch_time(writer: Writer) -> None:
    check = writer.invoke(check_limits, DEPTH_NAME)
    writer.block.append(py.when(py.name("timed"), [py.perform(check)]))


class Turn(NamedTuple):
    """What a loop does again and again, and how it holds the value of each slot."""

    step: Step  # gives the next value of `slot`
    slot: int
    demand: Demand  # on that value
    state: Layout
    fixed: tuple[tuple[int, Layout], ...]
    varying: tuple[tuple[int, Layout], ...]
    notes: bool


def compile_loop(turn: Turn, writer: Writer, samples: Sequence[Value]) -> Callable[..., Any]:
    """`loop(closure, state, fixed, rows, trail, depth)`, which takes a turn for each of `rows`.

    It gives the last state, and whether it reached the end, which a `Bettor`'s may not. With
    `notes`, each state goes into the list `trail`. All values are as their `Layout` has them, and a
    fixed array that is taken apart is followed by itself. `samples` are what `fixed` is now.
    """
    states = _receive(writer, turn.slot, turn.state)
    fixed = [n for slot, layout in turn.fixed for n in _receive(writer, slot, layout, True)]
    row = [name for slot, layout in turn.varying for name in _receive(writer, slot, layout)]
    _watch_time(writer)
    if isinstance(writer, Unroller):
        writer.short = turn.state.short
        writer.samples = {
            py.name(name): sample
            for name, sample in zip(fixed, samples)
            if type(sample) in (float, bool) and writer.types[name] is type(sample)
        }
    if isinstance(writer, Bettor):
        writer.fixed.update(fixed)
        writer.finish(turn.step, turn.demand, partial(_deliver, writer, turn.state, states))
    else:
        writer.block.append(py.assign(states[0], writer.write(turn.step, turn.demand)))
    if turn.notes:
        writer.block.append(py.perform(py.method(py.name("trail"), "append", py.name(states[0]))))

    def give(finished: bool) -> ast.stmt:
        return py.give(py.tupled([py.listed([*map(py.name, states)]), py.literal(finished)]))

    loop = py.for_each(row or ["unused"], py.name("rows"), writer.block, [give(True)])
    body = [py.assign(states, py.name("state")), py.assign(fixed, py.name("fixed"))]
    body += _until_lost(writer, loop)
    parameters = ["closure", "state", "fixed", "rows", "trail", "depth"]
    return py.function(parameters, [*body, give(False)], writer.table)


def _until_lost(writer: Writer, loop: ast.stmt) -> list[ast.stmt]:
    if not isinstance(writer, Bettor):
        return [loop]
    return [*writer.before, py.attempt(loop, writer.constant(LOSSES), None, py.nothing())]


def _receive(writer: Writer, slot: int, layout: Layout, with_whole: bool = False) -> list[str]:
    names = [writer.new_name(each) for each in ([list] if layout.axis else layout.types)]
    whole = [writer.new_name()] if with_whole and (layout.shape or layout.bare is not None) else []
    writer.locals[slot] = layout.form(names, *map(py.name, whole))
    return names + whole


def _deliver(writer: Bettor, layout: Layout, states: list[str], form: Form) -> None:
    """Make `form` the state. No bet may be lost after that."""
    if layout.bare is not None:
        assert isinstance(writer, Planer)
        return writer.block.append(py.assign(states[0], writer.numbers_in(form)))
    if layout.axis:
        assert isinstance(writer, Unroller)
        return _deliver_listing(writer, layout, states[0], form)
    if layout.shape:
        assert isinstance(writer, Unroller)
        if (
            type(form) not in (Cells, Listing)
            or (cells := writer.cells(form)).plane.shape != layout.shape
        ):
            raise NotUnrollable
        values = cells.along()
    elif type(form) in (Cells, Listing, Bare):
        return writer.block.append(py.leave_loop())
    else:
        values = [form]
    values = [v if t is None else writer.insist(v, t) for v, t in zip(values, layout.types)]
    changes = {name: value for name, value in zip(states, values) if value is not py.name(name)}
    writer.check(values)
    if changes:
        writer.block.append(py.assign([*changes], py.tupled([*changes.values()])))


def _deliver_listing(writer: Unroller, layout: Layout, state: str, form: Form) -> None:
    listing = as_listing(writer, form, layout.axis) if type(form) in (Cells, Listing) else None
    if listing is None or listing.breadth != len(layout.types):
        raise NotUnrollable
    if any([wanted not in (None, kind) for wanted, kind in zip(layout.types, listing.kinds)]):
        raise NotUnrollable
    if getattr(listing.items, "id", "") in writer.fixed and not listing.appended:
        raise NotUnrollable  # a later turn would append to the input
    if listing.items is not py.name(state):
        writer.block.append(py.assign(state, copied(writer, listing)))
    elif listing.appended:
        writer.check(listing.appended)
        extend = py.method(listing.items, "extend", py.tupled(listing.appended))
        writer.block.append(py.perform(extend))


class Stage(NamedTuple):
    """One of the formulas that `compile_stages` runs on each row."""

    closure: Closure
    sources: Sequence[int]  # for each parameter, a place in the row, or ~n for stage n's result
    prepare: Callable[[], None]  # called first, unless the formula is plain arithmetic
    settle: Callable[[Any], Any]  # gives what stands for a result that is not a float
    record: Callable[[Any], None]


def compile_stages(stages: Sequence[Stage], types: Kinds, writer: Writer) -> Callable[..., Any]:
    """`loop(rows, depth)`, which runs all the stages in turn on each row of values.

    A `Bettor`'s loop bets that the results, and the values whose `types` are not known, are floats.
    It gives the row on which it lost, if any.
    """
    _watch_time(writer)
    bettor = writer if isinstance(writer, Bettor) else None
    row = [*map(writer.new_name, types)]
    read: dict[int, ast.expr] = {}  # the row's values, and the results of the stages
    for place, stage in enumerate(stages):
        body = stage.closure.code.body
        if not is_cheap(body):
            writer.block.append(py.perform(writer.invoke(stage.prepare)))
        if not bettor or not is_cheap(body) or Hoisted in map(type, body.walk()):
            writer.block.append(py.assign("closure", writer.constant(stage.closure)))
        for slot, source in enumerate(stage.sources, FIRST_PARAMETER):
            if source not in read and slot in body.free:
                given = py.name(row[source])
                read[source] = bettor.insist(given, types[source] or float) if bettor else given
            writer.locals[slot] = read.get(source)
        if bettor:
            read[~place] = bettor.insist(bettor.form(body, Demand.VALUE), float)
        else:
            value = writer.write(body, Demand.VALUE)
            is_float, settled = py.has_type(value, float), writer.invoke(stage.settle, value)
            read[~place] = writer.set(py.either(is_float, value, settled))
    results = [read[~place] for place in range(len(stages))]
    if bettor:
        bettor.check(results)
    writer.block += [py.perform(writer.invoke(s.record, r)) for s, r in zip(stages, results)]
    loop = py.for_each(row, py.name("rows"), writer.block, [py.give(py.literal(None))])
    lost = py.give(py.listed([*map(py.name, row)]))
    return py.function(["rows", "depth"], [*_until_lost(writer, loop), lost], writer.table)
