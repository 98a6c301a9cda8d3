"""MAP, BYROW, BYCOL and REDUCE over a tiny array within a compiled loop, written out in full."""

import ast
from collections.abc import Callable
from typing import TYPE_CHECKING, Final

from pylambda.engine import python_tree as py
from pylambda.engine.analysis import Demand, is_written_in_place
from pylambda.engine.betting import Form
from pylambda.engine.closures import MakeClosure
from pylambda.engine.forms import Cells, NotUnrollable
from pylambda.engine.inlining import relocated
from pylambda.engine.steps import BuiltinCall, Local, Step
from pylambda.values.scalars import OMITTED, Omitted

if TYPE_CHECKING:
    from pylambda.engine.unrolling import Unroller

_PARAMETERS: Final = {"MAP": 1, "BYROW": 1, "BYCOL": 1, "REDUCE": 2}


def is_inner_loop(step: Step) -> bool:
    """Whether it is one of these, with one array and a LAMBDA or an aggregate written in place."""
    if (
        not isinstance(step, BuiltinCall)
        or step.builtin.name not in _PARAMETERS
        or not step.children
    ):
        return False
    count, function = _PARAMETERS[step.builtin.name], step.children[-1]
    if type(function) is MakeClosure and len(function.code.parameters) != count:
        return False
    return len(step.children) == count + 1 and is_written_in_place(function)


def written_out(writer: "Unroller", loop: BuiltinCall, array: Cells, *state: Form) -> Form:
    call, name, plane = _caller(writer, loop), loop.builtin.name, array.plane
    if name == "REDUCE":
        last, cells = state[0], array.along()
        if writer.type_of(last) is Omitted:
            last = cells.pop(0)
        elif writer.type_of(last) is None:
            writer.lose_if(py.compare(last, ast.Is, writer.constant(OMITTED)))
        for cell in cells:
            last = call(last, cell)
        return last
    elements: list[Form]
    if name == "MAP":
        elements, shape = array.along(), plane.shape
    elif name == "BYROW":
        elements, shape = [Cells(row[None]) for row in plane], (len(plane), 1)
    else:
        elements, shape = [Cells(line[:, None]) for line in plane.T], (1, plane.shape[1])
    results = [writer.cells(call(element)).along() for element in elements]
    if max(map(len, results)) > 1:
        raise NotUnrollable
    return Cells.of([result[0] for result in results], shape)


def _caller(writer: "Unroller", loop: BuiltinCall) -> Callable[..., Form]:
    function = loop.children[-1]
    if type(function) is MakeClosure:
        captured = [min(child.free) for child in function.children]
        slots, body = relocated(function.code, writer.spare_slots, captured)
    else:
        slots = [next(writer.spare_slots) for _ in range(_PARAMETERS[loop.builtin.name])]
        body = BuiltinCall(function.value, [*map(Local, slots)], loop.span)  # type: ignore[attr-defined]

    def call(*arguments: Form) -> Form:
        writer.locals.update(zip(slots, arguments))
        return writer.form(body, Demand.ADDRESS)

    return call
