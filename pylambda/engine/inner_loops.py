"""MAP and its kin over a tiny array within a compiled loop, written out in full."""

import ast
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any, Final

import numpy as np

from pylambda.engine import python_tree as py
from pylambda.engine.analysis import Demand, is_written_in_place
from pylambda.engine.betting import Form
from pylambda.engine.closures import MakeClosure
from pylambda.engine.forms import MOST_CELLS, Cells, NotUnrollable
from pylambda.engine.inlining import inlined, relocated
from pylambda.engine.steps import BuiltinCall, Local, Step
from pylambda.values.arrays import Shape
from pylambda.values.scalars import OMITTED, Omitted

if TYPE_CHECKING:
    from pylambda.engine.unrolling import Unroller

# The arguments before the LAMBDA, and the LAMBDA's own.
_COUNTS: Final = {
    "MAP": (1, 2, 3), "BYROW": (1,), "BYCOL": (1,), "MAKEARRAY": (2,), "REDUCE": (2,),
    "SCAN": (2,),
}  # fmt: skip


def is_inner_loop(step: Step) -> bool:
    """Whether it is one of these, with a LAMBDA or an aggregate written in place."""
    count = len(step.children) - 1
    if not isinstance(step, BuiltinCall) or count not in _COUNTS.get(step.builtin.name, ()):
        return False
    function = step.children[-1]
    if type(function) is MakeClosure and len(function.code.parameters) != count:
        return False
    return is_written_in_place(function)


def written_out(writer: Unroller, loop: BuiltinCall, *arguments: Form) -> Form:
    """None unless its arrays are tiny."""
    call, name = _caller(writer, loop), loop.builtin.name
    if name == "MAKEARRAY":
        arguments = _positions(*map(writer.setting, arguments))
    arrays = arguments[name in ("REDUCE", "SCAN") :]
    if {*map(type, arrays)} != {Cells} or len({array.plane.shape for array in arrays}) > 1:
        return None
    if name == "REDUCE":
        return _folded(writer, call, arguments[0], arrays[0].along())[-1]
    plane = arrays[0].plane
    if name == "SCAN":
        return _as_cells(
            writer, _folded(writer, call, arguments[0], arrays[0].along()), plane.shape
        )
    elements: Iterable[Sequence[Form]]
    if name == "BYROW":
        elements, shape = [[Cells(row[None])] for row in plane], (len(plane), 1)
    elif name == "BYCOL":
        elements, shape = [[Cells(line[:, None])] for line in plane.T], (1, plane.shape[1])
    else:
        elements, shape = zip(*[array.along() for array in arrays]), plane.shape
    return _as_cells(writer, [call(*element) for element in elements], shape)


def _as_cells(writer: Unroller, forms: list[Form], shape: Shape) -> Cells:
    results = [writer.cells(form).along() for form in forms]
    if max(map(len, results)) > 1:
        raise NotUnrollable
    return Cells.of([result[0] for result in results], shape)


def _positions(rows: Any, columns: Any) -> tuple[Cells, ...]:
    """The row and the column of each cell of a tiny array; nothing for any other."""
    if not (type(rows) is type(columns) is float and 1 <= rows <= rows * columns <= MOST_CELLS):
        return ()
    shape = int(rows), int(columns)
    numbers = (np.indices(shape) + 1.0).reshape(2, -1).tolist()
    return tuple([Cells.of([*map(py.literal, each)], shape) for each in numbers])


def _folded(
    writer: Unroller, call: Callable[..., Form], start: Form, cells: list[Form]
) -> list[Form]:
    """The state after each cell."""
    if writer.type_of(start) is Omitted:
        return [*accumulate(cells, call)]
    if writer.type_of(start) is None:
        writer.lose_if(py.compare(start, ast.Is, writer.constant(OMITTED)))
    return [*accumulate([start, *cells], call)][1:]


def _caller(writer: Unroller, loop: BuiltinCall) -> Callable[..., Form]:
    function = loop.children[-1]
    if type(function) is MakeClosure:
        slots, body = relocated(function.code, writer.spare_slots, function.captured_slots)
        body = inlined(body, writer.spare_slots, ())
    else:
        slots = [next(writer.spare_slots) for _ in loop.children[1:]]
        body = BuiltinCall(function.value, [*map(Local, slots)], loop.span)  # type: ignore[attr-defined]

    def call(*arguments: Form) -> Form:
        writer.locals.update(zip(slots, arguments))
        return writer.form(body, Demand.ADDRESS)

    return call
