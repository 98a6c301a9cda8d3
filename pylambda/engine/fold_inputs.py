"""The values that a fold's compiled loop takes besides its state."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pylambda.engine.analysis import Demand
from pylambda.engine.fold_plans import Stretch
from pylambda.engine.forms import ANYTHING, MOST_CELLS, Layout, input_listing
from pylambda.functions.arrays.access import COLUMNS
from pylambda.functions.operators import values_of
from pylambda.values.arrays import MIXED, Array
from pylambda.values.batches import Value, all_lanes, lane, lanes_of
from pylambda.values.limits import reserve
from pylambda.values.memory import LARGE_ARRAY
from pylambda.values.references import Ref
from pylambda.values.scalars import NUMBER, ORDINARY, TYPE_OF_KIND


class Inputs:
    def __init__(
        self, stretch: Stretch, apart: Callable[[Array], Layout | None] | None, axis: int
    ) -> None:
        """`apart` lays out the arrays that it can. With an `axis`, other operands are listed."""
        plan, frame, self._length, *_ = stretch
        self._apart, self._axis = apart, axis
        fixed, varying = [], []
        self.fixed_parts: list[Value] = []
        self.columns: list[list[Any]] = []
        # Cells that are passed as their numbers, though REDUCE may have to give the reference.
        self.cells: list[tuple[Value, list[Any]]] = []
        for slot in plan.inputs:
            value, demand = frame[slot], plan.demands.get(slot, Demand.VALUE)
            is_result = plan.demands_of_result.get(slot) is Demand.ADDRESS
            if _is_range(value) and plan.may_refuse_ranges:
                demand = Demand.ADDRESS
            if lanes_of(value):
                varying.append((slot, self._varying(value, demand, is_result)))
            else:
                fixed.append((slot, self._fixed(value, Demand.ADDRESS if is_result else demand)))
        self.fixed, self.varying = tuple(fixed), tuple(varying)

    def _layout(self, value: Value, demand: Demand) -> Layout | None:
        if type(value) is not Array or self._apart is None:
            return None
        is_operand = self._axis and demand is Demand.VALUE
        return self._apart(value) or (input_listing(value, self._axis) if is_operand else None)

    def _fixed(self, value: Value, demand: Demand) -> Layout:
        if type(value) is Ref and demand is Demand.VALUE:
            value = value.value() if value.rows * value.columns < LARGE_ARRAY else value
        cells = value
        if (
            type(value) is Ref
            and demand < Demand.ADDRESS
            and value.rows * value.columns <= MOST_CELLS
        ):
            cells = value.value()
            is_numeric = type(cells) is float or (type(cells) is Array and cells.kind == NUMBER)
            cells = cells if is_numeric else value
        if layout := self._layout(cells, demand):
            self.fixed_parts += [*layout.parts(cells), *[value] * (not layout.axis)]
            return layout
        self.fixed_parts.append(value if type(cells) is Array else cells)
        known = type(self.fixed_parts[-1])
        return Layout((known if known in ORDINARY or known is Array else None,))

    def _varying(self, value: Value, demand: Demand, is_result: bool) -> Layout:
        length = self._length
        if (
            type(value) is Array
            and value.scalar
            and (value.origin is None or demand < Demand.ADDRESS)
        ):
            return self._scalars(value, demand, is_result)
        if type(value) is Array and (layout := self._layout(value, demand)):
            is_plain = value.origin is None or (
                demand < Demand.ADDRESS and value.kind == NUMBER and not is_result
            )
            if is_plain and value.kind in (*TYPE_OF_KIND, MIXED):
                batch = value.broadcast((length, value.rows, value.columns))
                self.columns += _columns(batch, layout)
                return layout
        self.columns.append(all_lanes(value, (length,)))
        return ANYTHING

    def _scalars(self, value: Array, demand: Demand, is_result: bool) -> Layout:
        """A cell that holds a number is passed as that, and any other too if that is as good."""
        column = all_lanes(values_of(value), (self._length,))
        self.columns.append(column)
        if value.origin is not None and is_result:
            self.cells.append((value, column))
        if (
            value.origin is None
            or value.kind == NUMBER
            or (demand is Demand.VALUE and not is_result)
        ):
            return Layout((TYPE_OF_KIND.get(value.kind),))
        for at in np.flatnonzero(np.resize(~value.where(NUMBER), self._length)).tolist():
            column[at] = lane(value, (at,))
        return ANYTHING

    def reference_for(self, number: float) -> Value:
        """The cell that this very object was passed for, if any."""
        for batch, column in self.cells:
            for at in np.flatnonzero(batch.data == number).tolist():  # type: ignore[union-attr]
                if column[at] is number:
                    return lane(batch, (at,))
        return number


def _is_range(value: Value) -> bool:
    """Of several cells, or a batch of such."""
    if type(value) is Array:
        return value.origin is not None and not value.scalar
    return type(value) is Ref and not value.is_cell


def _columns(batch: Array, layout: Layout) -> list[list[Any]]:
    """For each of the layout's variables, what it holds in each turn."""
    if layout.bare is not None:
        return [[*batch.data]]
    reserve(batch.shape)
    cells = batch.transposed() if layout.axis == COLUMNS else batch
    plane = cells.objects() if cells.pool or cells.mixture is not None else cells.data
    turns = plane.reshape(len(plane), -1)
    columns: list[list[Any]] = [turns.tolist()] if layout.axis else turns.T.tolist()
    return columns
