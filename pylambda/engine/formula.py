"""Evaluating a whole formula."""

from collections.abc import Sequence

import numpy as np

from pylambda.engine.analysis import Demand, demands
from pylambda.engine.closures import Closure, Code
from pylambda.engine.references import NeedsOneRow
from pylambda.engine.running import Runaway, running, timed
from pylambda.engine.steps import FIRST_PARAMETER
from pylambda.functions.loops import in_chunks, single_cells
from pylambda.values.arrays import Array, Indexes, combine, fail_where
from pylambda.values.batches import Ragged, Value
from pylambda.values.coercion import dereference
from pylambda.values.context import Context, active
from pylambda.values.errors import CALC, NUM, ExcelError, Fault
from pylambda.values.memory import Exhausted
from pylambda.values.references import Ref
from pylambda.values.scalars import FUNCTION, Function, Scalar

_UNCALLED = "a LAMBDA must be called to give a value"


def run(function: Function, arguments: list[Value], context: Context, read: bool = True) -> Value:
    """Call a function from outside the engine. With `read`, a reference gives its values."""
    before, active.context = active.context, context
    limited = context.deadline is not None
    try:
        if limited:
            timed.append(context)
        with running():
            result = function.call(arguments, context.depth)
            return dereference(result) if read and type(result) is not float else result
    except Runaway, RecursionError:
        return Runaway.error()
    except MemoryError as error:
        context.overflows += 1
        why = str(error) if type(error) is Exhausted else "the computer has not enough memory"
        return ExcelError(NUM, why)
    except Fault as fault:
        return fault.error
    finally:
        active.context = before
        if limited:
            timed.remove(context)


class Formula:
    def __init__(self, code: Code, inputs: Sequence[str]) -> None:
        self.closure = Closure(code)
        self._inputs = [name.lower() for name in inputs]

    def _run(self, context: Context, row: Value, read: bool) -> Value:
        arguments = [row]
        if self._inputs:
            arguments += [context.inputs[name] for name in self._inputs]
        return run(self.closure, arguments, context, read)

    def evaluate(self, context: Context) -> Scalar | Array:
        """The result, with references read. It may still hold blanks and functions."""
        return self._run(context, float(context.row), True)  # type: ignore[return-value]

    def evaluate_reference(self, context: Context) -> Value:
        """The result, with a reference left as it is."""
        return self._run(context, float(context.row), False)

    def demands(self) -> list[Demand]:
        """How much of each input it would look at, were that a reference."""
        found = demands(self.closure.code.body, Demand.VALUE)
        slots = range(FIRST_PARAMETER + 1, FIRST_PARAMETER + 1 + len(self._inputs))
        return [found.get(slot, Demand.VALUE) for slot in slots]

    def evaluate_down(
        self, context: Context, rows: Indexes, inputs: Sequence[Array] = ()
    ) -> Array | None:
        """The results in these rows of the context's column, or None if each must be on its own.

        Each of `inputs` is a column with a value for each row.
        """
        pieces: list[Array] = []
        ticks = context.volatile

        def piece(start: int, stop: int, batched: bool) -> None:
            # Rows so large that each is a batch are quicker alone, which skips blank tails.
            if not batched or (stop == 1 and len(rows) > 1):
                raise NeedsOneRow
            context.many_rows = True
            context.row = int(rows[start])
            context.inputs = {
                name: column[start:stop, None].flagged(True)
                for name, column in zip(self._inputs, inputs)
            }
            batch = Array(rows[start:stop].astype(np.float64)[:, None, None]).flagged(True)
            result = self._run(context, batch, False)
            if context.volatile != ticks or context.overflows or not _is_single(result):
                raise NeedsOneRow
            before, active.context = active.context, context
            try:
                pieces.append(single_cells(result, (stop - start,)))
            finally:
                active.context = before

        try:
            with running():
                in_chunks(len(rows), piece, 1)
        except NeedsOneRow, Fault:
            return None
        finally:
            context.many_rows = False
        return combine(pieces, np.concatenate)[..., 0]


def _is_single(value: Value) -> bool:
    if type(value) is Ragged:
        return all(map(_is_single, value.parts))
    return value.rows == value.columns == 1 if type(value) is Array or type(value) is Ref else True


def for_grid(value: Scalar | Array) -> Scalar | Array:
    """A result as cells show it: a blank is 0, and a function is #CALC!."""
    if type(value) is not Array:
        if isinstance(value, Function):
            return ExcelError(CALC, _UNCALLED)
        return 0.0 if value is None else value
    value = value.blanks_as_zeros()
    if value.has(FUNCTION):
        return fail_where(value.where(FUNCTION), value, CALC, _UNCALLED)
    return value
