"""A `Ragged` of many small parts, as the cells of all its lanes in one line.

A step that works cell by cell then takes one call, rather than one for each size.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from pylambda.values.arrays import Array, Indexes, Mask, Shape, choose, combine
from pylambda.values.batches import (
    CELLS_TO_A_CALL,
    MANY_PARTS,
    Ragged,
    Step,
    Value,
    common_lanes,
    pack,
    select,
)
from pylambda.values.coercion import as_array, is_single
from pylambda.values.limits import BATCH_CELLS, reserve
from pylambda.values.ranking import distinct
from pylambda.values.references import Areas, Ref
from pylambda.values.scalars import OMITTED, Function, Scalar
from pylambda.values.windows import Beginnings, on_the_tallest


class Division:
    """How a line of cells divides among the lanes."""

    def __init__(self, lanes: Shape, rows: Indexes, columns: Indexes, scalar: Mask) -> None:
        self.lanes = lanes
        self.rows, self.columns, self.scalar = rows, columns, scalar
        self.sizes = rows * columns
        self.starts = self.sizes.cumsum() - self.sizes

    @cached_property
    def key(self) -> Indexes:
        """For each lane, a number that stands for its shape."""
        key: Indexes = (self.rows << 32 | self.columns) * ~self.scalar
        return key

    @cached_property
    def lane_of_cell(self) -> Indexes:
        return np.arange(len(self.sizes)).repeat(self.sizes)

    @cached_property
    def grouping(self) -> tuple[Indexes, Indexes, Indexes, list[int]]:
        """A `Ragged`'s `owner` and `position`; the lanes by owner, and where each owner's begin."""
        owner, shapes = distinct(
            (self.rows * (self.columns.max() + 1) + self.columns) * ~self.scalar
        )
        order = owner.astype(np.min_scalar_type(len(shapes))).argsort(kind="stable")
        firsts, position = np.append(0, np.bincount(owner).cumsum()), np.empty_like(order)
        position[order] = np.arange(len(order))
        position -= firsts[owner]
        return owner.reshape(self.lanes), position.reshape(self.lanes), order, firsts.tolist()

    def spread(self, value: Value) -> Value:
        """What is the same throughout a lane, with a lane for each cell."""
        if len(self.lanes) == 1:
            return select(value, (self.lane_of_cell,))
        return select(value, np.unravel_index(self.lane_of_cell, self.lanes))


class Strands(Sequence[Any]):
    """Flat `cells`. As a sequence it is a `Ragged`'s parts, each of which is made when wanted."""

    def __init__(self, cells: Array, division: Division, were_references: bool = False) -> None:
        self.cells = cells
        self.division = division
        self.were_references = were_references
        self._parts: dict[int, Value] = {}

    def __len__(self) -> int:
        return len(self.division.grouping[3]) - 1

    def __getitem__(self, owner: Any) -> Any:
        if owner not in self._parts:
            self._parts[owner] = self._part(owner)
        return self._parts[owner]

    def _part(self, owner: int) -> Value:
        division = self.division
        *_, order, firsts = division.grouping
        group = order[firsts[owner] : firsts[owner + 1]]
        first = group.item(0)
        start, size = division.starts.item(first), division.sizes.item(first)
        shape = division.rows.item(first), division.columns.item(first)
        if len(group) == 1:
            part = self.cells.rearranged(lambda plane: plane[start : start + size].reshape(shape))
        else:
            part = self.cells[division.starts[group, None, None] + np.arange(size).reshape(shape)]
        return part.as_scalar() if division.scalar[first] else part

    def chosen(self, ragged: Ragged) -> Strands:
        """For a `Ragged` of these parts, which may have other lanes."""
        old, (*_, order, firsts) = self.division, self.division.grouping
        at = order[np.take(firsts, ragged.owner.ravel()) + ragged.position.ravel()]
        new = Division(ragged.lanes, old.rows[at], old.columns[at], old.scalar[at])
        return Strands(self.cells[_runs(old.starts[at], new.sizes)], new)

    def stacked(self, sideways: bool, padding: Scalar) -> Array:
        """The array of each lane below that of the last or, turned on its side, beside it."""
        division = self.division
        lines, breadths = (division.rows, division.columns)[:: -1 if sideways else 1]
        reserve((1, int(lines.sum()), breadth := int(breadths.max())))
        line = _runs(np.zeros_like(lines), lines)[:, None]
        starts, widths, filled = [
            each.repeat(lines)[:, None] for each in (division.starts, division.columns, breadths)
        ]
        across = np.arange(breadth)
        places = starts + (line + across * widths if sideways else line * widths + across)
        if breadths.min() == breadth:
            return self.cells[places]
        is_filled = across < filled
        return choose(is_filled, self.cells[places * is_filled], Array.of_scalar(padding))

    def as_batch(self, scalar: bool) -> Array:
        """With a lane for each cell."""
        return self.cells[:, None, None].flagged(scalar)

    def holding(self, batch: Value) -> Ragged | None:
        """The same lanes with other cells, if `batch` has one for each of these."""
        if type(batch) is not Array or batch.shape != (*self.cells.shape, 1, 1):
            return None
        return Strands(batch[:, 0, 0], self.division).as_ragged()

    def as_ragged(self) -> Ragged:
        ragged = Ragged(self, *self.division.grouping[:2])
        ragged.strands = self
        return ragged


def by_lane(cells: Array, rows: Indexes, columns: Indexes, empty: Value) -> Value:
    """An array of that size in each lane, from the flat cells of all in turn."""
    lanes, rows, columns = rows.shape, rows.ravel(), columns.ravel()
    if not (is_filled := rows * columns > 0).all():
        groups = [np.flatnonzero(is_filled), np.flatnonzero(~is_filled)]
        if not len(groups[0]):
            return empty
        return pack(
            [by_lane(cells, rows[is_filled], columns[is_filled], empty), empty], groups, lanes
        )
    division = Division(lanes, rows, columns, ~is_filled)
    if division.key.min() == division.key.max():
        return cells.rearranged(lambda plane: plane.reshape(*lanes, rows[0], columns[0]))
    return Ragged(Strands(cells, division), *division.grouping[:2])


def strands_of(ragged: Ragged) -> Strands | None:
    """None if its parts are better taken one by one."""
    if ragged.strands is None and len(ragged.parts) >= MANY_PARTS:
        count = int(np.count_nonzero(np.bincount(ragged.owner.ravel())))
        if count >= MANY_PARTS:
            ragged.strands = in_line(ragged, min(count * CELLS_TO_A_CALL, BATCH_CELLS))
    strands: Strands | None = ragged.strands
    return strands


def in_line(ragged: Ragged, most_cells: int) -> Strands | None:
    """None if there are more cells than that, or anything but cells."""
    parts = ragged.parts
    if type(parts) is Strands and ragged.owner.size * parts.division.sizes.max() <= most_cells:
        return parts if ragged.strands is parts else parts.chosen(ragged)
    used, owner = np.unique(ragged.owner.ravel(), return_inverse=True)
    if type(parts) is Beginnings:
        rows, scalar = used + 1, (used == 0) & parts.first_is_single
        parts = [whole := parts.tallest(used)]
        columns = np.full(len(used), whole.columns)
    else:
        parts = [parts[each] for each in used.tolist()]
        if any([type(p) is Areas or p is OMITTED or isinstance(p, Function) for p in parts]):
            return None
        shapes = [(p.rows, p.columns) if isinstance(p, (Array, Ref)) else (1, 1) for p in parts]
        (rows, columns), scalar = np.array(shapes).T, np.array([*map(is_single, parts)])
    division = Division(ragged.lanes, rows[owner], columns[owner], scalar[owner])
    if division.sizes.sum() > most_cells:
        return None
    arrays = [*map(as_array, parts)]
    cells = _end_to_end(arrays, owner * (len(parts) > 1), ragged.position.ravel(), division.sizes)
    references = any([type(p) is Ref or (type(p) is Array and p.origin) for p in parts])
    return Strands(cells, division, references)


def _end_to_end(parts: Sequence[Array], owner: Indexes, position: Indexes, sizes: Indexes) -> Array:
    """So many cells of each lane in turn, for lanes as a `Ragged` gives them."""
    cells = combine(parts, lambda planes: np.concatenate([plane.ravel() for plane in planes]))
    totals, lanes = np.array([(part.data.size, part.data.shape[:-2] > (1,)) for part in parts]).T
    starts = (totals.cumsum() - totals)[owner] + position * sizes * lanes[owner]
    return cells[_runs(starts, sizes)]


def _runs(starts: Indexes, sizes: Indexes) -> Indexes:
    """So many positions from each start in turn."""
    shifts: Indexes = (starts - sizes.cumsum() + sizes).repeat(sizes)
    return shifts + np.arange(len(shifts))


def strands_alike(values: Sequence[Value], lanes: Shape) -> list[Strands] | None:
    """If all are ragged, with one shape in each of these lanes."""
    found = [strands_of(v) if type(v) is Ragged and v.lanes == lanes else None for v in values]
    alike = [each for each in found if each is not None]
    if len(alike) < len(found):
        return None
    first, *others = [each.division for each in alike]
    return alike if all([np.array_equal(first.key, each.key) for each in others]) else None


def cell_by_cell(step: Step, values: Sequence[Value], scalar: bool = True) -> Value | None:
    """`each_part`, for a step that gives one value for each cell. None if that is as good.

    The step gets each cell as a scalar or, if not `scalar`, as an array of one cell.
    """
    if not all([type(value) is Ragged or is_single(value) for value in values]):
        return None
    if scalar and (growing := on_the_tallest(step, values)) is not None:
        return growing
    alike = strands_alike([v for v in values if type(v) is Ragged], common_lanes(values))
    if alike is None:
        return None
    first, flat = alike[0], iter(alike)
    spread = first.division.spread
    return first.holding(
        step([next(flat).as_batch(scalar) if type(v) is Ragged else spread(v) for v in values])
    )
