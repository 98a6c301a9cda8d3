"""Rows gathered into nested groups, and a function's value for each group."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pylambda.functions.arrays.slicing import column_of
from pylambda.functions.arrays.sorting import Level, sort_keys
from pylambda.functions.lifting import checked, first_cell
from pylambda.functions.registry import Builtin, builtins
from pylambda.values.arrays import Array, Indexes, choose, combine
from pylambda.values.coercion import as_array, dereference
from pylambda.values.errors import CALC, VALUE, ExcelError, Fault
from pylambda.values.ranking import distinct, first_positions, stable_order
from pylambda.values.scalars import NUMBER, Function
from pylambda.values.scale import scale_of

_FEWEST_ALIKE = 8  # groups of one size, for which a batch beats a call each
_SKIPPING_BLANKS = frozenset(
    {"SUM", "AVERAGE", "COUNT", "MAX", "MIN", "MEDIAN", "STDEV.S", "VAR.S"}
)


class Groups:
    """Rows that agree in some fields. The groups are numbered from 0, with no gaps."""

    def __init__(self, keys: Indexes) -> None:
        self.of_row, values = distinct(keys)
        self.count = len(values)
        self.first_rows = first_positions(self.of_row, self.count)

    def split(self, keys: Indexes, count: int) -> Groups:
        """Each group, divided further by keys that are below `count`."""
        return Groups(self.of_row * count + keys)

    def members(self) -> tuple[Indexes, Indexes, Indexes]:
        """The rows group by group, and each group's start and size among them."""
        sizes = np.bincount(self.of_row)
        return stable_order(self.of_row), sizes.cumsum() - sizes, sizes


class Measure(NamedTuple):
    """One column of values and the function that sums it up."""

    values: Array
    function: Function
    header: Array

    @property
    def label(self) -> str:
        return self.function.name if isinstance(self.function, Builtin) else "CUSTOM"

    @property
    def _skips_blanks(self) -> bool:
        """Whether groups of similar sizes may be padded to one, and so share a call."""
        return self.label in _SKIPPING_BLANKS and self.values.kind == NUMBER

    def over(self, groups: Groups, wholes: Groups) -> Array:
        """A value for each group, in a flat array. `wholes` supply any second argument."""
        if not self.function.accepts(1):
            return self._relative(groups, wholes)
        rows, starts, sizes = groups.members()
        classes = np.frexp(sizes)[1] if self._skips_blanks else sizes
        order = stable_order(classes)
        rare = np.bincount(classes)[classes[order]] < _FEWEST_ALIKE
        alone, order = order[rare], order[~rare]
        spans = zip(starts[alone].tolist(), sizes[alone].tolist())
        calls = [[self.values[rows[start : start + size]]] for start, size in spans]
        results = [self._each(calls)] if calls else []
        cuts = np.flatnonzero(np.diff(classes[order])) + 1
        for alike in np.split(order, cuts) if len(order) else ():
            steps = np.arange(sizes[alike].max())[:, None]
            columns = self.values[rows.take(starts[alike] + steps, mode="clip"), 0]
            if (beyond := steps >= sizes[alike]).any():
                columns = choose(beyond, Array.of_scalar(None), columns)
            result = builtins()["BYCOL"].call([columns, self.function])
            if type(result) is ExcelError and result.code == CALC:
                raise Fault(result)
            results.append(as_array(result).broadcast((1, len(alike)))[0])
        return combine(results, np.concatenate)[np.append(alone, order).argsort()]

    def _relative(self, groups: Groups, wholes: Groups) -> Array:
        if not self.function.accepts(2):
            raise Fault(VALUE, "the function must take a group's values and, perhaps, all values")
        if self.label == "PERCENTOF" and self.values.kind == NUMBER:
            summed = self._replace(function=builtins()["SUM"])
            sums, all_sums = summed.over(groups, wholes), summed.over(wholes, wholes)
            if sums.kind == all_sums.kind == NUMBER and all_sums.data.all():
                return checked(sums.data / all_sums.data[wholes.of_row[groups.first_rows]])
        totals = self._parts(wholes)
        owners = wholes.of_row[groups.first_rows].tolist()
        return self._each([[part, totals[at]] for part, at in zip(self._parts(groups), owners)])

    def _each(self, calls: list[Any]) -> Array:
        """The function's value for each list of arguments."""
        results: list[Any] = [dereference(self.function.call(each)) for each in calls]
        if any(type(result) is Array and result.data.size > 1 for result in results):
            raise Fault(CALC, "the function must give one value for each group")
        return Array.of_cells([*map(first_cell, results)], (len(calls),))

    def _parts(self, groups: Groups) -> list[Array]:
        rows, starts, _ = groups.members()
        return [self.values[part] for part in np.split(rows, starts[1:])]


class Axis:
    """The rows, or the columns, of a summary. Each is a slot: one group of one level.

    Level 0 is the grand total, and each further level divides its groups by one more field.
    """

    def __init__(self, fields: Array | None, rows: int, total_depth: int) -> None:
        columns = range(0 if fields is None else fields.columns)
        self.fields = [column_of(fields, at) for at in columns if fields is not None]
        if abs(total_depth) > max(len(self.fields), 1):
            raise Fault(VALUE, "subtotals need a field for each level of depth")
        self._total_depth = total_depth
        self.levels = [Groups(np.zeros(rows, np.intp))]
        for field in self.fields:
            scale = scale_of(field, True)
            self.levels.append(self.levels[-1].split(scale.codes[:, 0], scale.count))
        self.shown = sorted({*range(abs(total_depth)), len(self.fields)})
        counts = [self.levels[level].count for level in self.shown]
        self.size = sum(counts)
        self._starts = dict(zip(self.shown, np.cumsum([0, *counts]).tolist()))
        self._level_of_slot = np.repeat(self.shown, counts)
        self._row_of_slot = np.concatenate([self.levels[level].first_rows for level in self.shown])
        self._order = np.arange(self.size)

    def sort(self, by: Sequence[int], measures: Sequence[Measure], nested: bool) -> None:
        """`by` counts through the fields and then the measures; a negative number descends."""
        count = len(self.fields)
        if not all(1 <= abs(number) <= count + len(measures) for number in by):
            raise Fault(
                VALUE, f"a sort order must be from 1 to {count + len(measures)}, or negative"
            )
        keys = []
        for level in range(1, count + 1) if nested else [count]:
            groups = self.levels[level]
            lines = [
                Level(self._sort_line(abs(number) - 1, groups, measures), number < 0)
                for number in by
                if not nested or abs(number) == level or abs(number) > count
            ]
            numbers = Level(Array(np.arange(groups.count, dtype=float)[:, None]), False)
            places = stable_order(sort_keys([*lines, numbers])).argsort()
            total = -1 if self._total_depth < 0 else groups.count
            own = places[groups.of_row[self._row_of_slot]]
            keys.append(np.where(self._level_of_slot >= level, own, total))
        if keys:
            self._order = np.lexsort(keys[::-1])

    def _sort_line(self, at: int, groups: Groups, measures: Sequence[Measure]) -> Array:
        if at < len(self.fields):
            return self.fields[at][groups.first_rows]
        return measures[at - len(self.fields)].over(groups, self.levels[0])[:, None]

    def slots(self, level: int, rows: Indexes) -> Indexes:
        """The place, in the order shown, of each row's group of this level."""
        places: Indexes = self._order.argsort()[
            self._starts[level] + self.levels[level].of_row[rows]
        ]
        return places

    def labels(self) -> list[Array]:
        """For each field, a column with each slot's label."""
        levels, rows = self._level_of_slot[self._order, None], self._row_of_slot[self._order]
        total = "Grand Total" if abs(self._total_depth) > 1 else "Total"
        return [
            choose(levels > at, field[rows], Array.of_scalar("" if at else total))
            for at, field in enumerate(self.fields)
        ]
