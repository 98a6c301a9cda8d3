"""References whose position or size may differ from lane to lane."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pylambda.values.arrays import Array, Indexes
from pylambda.values.batches import Ragged, Step, Value, each_group, each_lane, lanes_of
from pylambda.values.coercion import is_single
from pylambda.values.references import Ref, Sheet, batch_of_references

# A window larger than this is read in place, lane by lane, rather than copied into a batch.
_LARGEST_WINDOW = 2000
_FEWEST_GROWING = 3


class Beginnings(Sequence[Any]):
    """The first row of an array or range, its first two rows, and so on, each made when wanted."""

    def __init__(self, whole: Array | Ref, first_is_single: bool = False) -> None:
        """`first_is_single`: the first is a scalar, as is what comes of a reference to one cell."""
        self._whole = whole
        self.first_is_single = whole.columns == 1 and (first_is_single or type(whole) is Ref)

    def __len__(self) -> int:
        return self._whole.rows

    def __getitem__(self, last: Any) -> Any:
        whole = self._whole
        if last >= whole.rows:
            raise IndexError(last)
        if isinstance(whole, Ref):
            return whole.part(0, 0, int(last) + 1, whole.columns)
        return whole.cell(0) if self.first_is_single and not last else whole[: last + 1]

    def tallest(self, owner: Indexes) -> Array | Ref:
        """One that holds all of these."""
        tallest: Array | Ref = self[max(int(owner.max()), 1)]
        return tallest


def first_rows(whole: Array | Ref, heights: Indexes) -> Ragged | None:
    """A growing window, with its height in each lane. None if they are better put in groups."""
    tallest = int(heights.max())
    if heights.size < _FEWEST_GROWING or tallest - heights.min() < _FEWEST_GROWING:
        return None
    parts = Beginnings(Beginnings(whole)[tallest - 1])
    return Ragged(parts, heights - 1, np.zeros(heights.shape, np.intp))


def on_the_tallest(step: Step, values: Sequence[Value]) -> Ragged | None:
    """A step that works cell by cell, on windows that grow alike and on plain scalars."""
    windows = [value for value in values if type(value) is Ragged]
    parts = [each.parts for each in windows if type(each.parts) is Beginnings]
    owner = windows[0].owner
    if len(parts) < len(windows) or not all([np.array_equal(w.owner, owner) for w in windows[1:]]):
        return None
    if any([type(v) is not Ragged and (lanes_of(v) or not is_single(v)) for v in values]):
        return None
    wholes = iter([each.tallest(owner) for each in parts])
    result = step([next(wholes) if type(value) is Ragged else value for value in values])
    if type(result) is not Array:
        return None
    first_is_single = all([each.first_is_single for each in parts])
    return Ragged(Beginnings(result, first_is_single), owner, windows[0].position)


def window(sheet: Sheet, tops: Any, lefts: Any, rows: int, columns: int) -> Value:
    """References of one size, at positions that may differ from lane to lane."""
    if np.ndim(tops) == np.ndim(lefts) == 0:
        top, left = int(tops), int(lefts)
        return Ref(sheet, top, left, top + rows - 1, left + columns - 1)
    if rows * columns <= _LARGEST_WINDOW:
        return batch_of_references(sheet, tops, lefts, rows, columns)
    corners: list[Value] = [
        Array(np.asarray(p, float)[..., None, None]).as_scalar() for p in (tops, lefts)
    ]
    return each_lane(lambda corner: window(sheet, corner[0], corner[1], rows, columns), corners)


def area_between(sheet: Sheet, top: Any, left: Any, bottom: Any, right: Any) -> Value:
    """References between edges that may differ from lane to lane."""
    edges = np.broadcast_arrays(top, left, bottom, right)
    heights, widths = edges[2] - edges[0] + 1, edges[3] - edges[1] + 1
    if heights.min() == heights.max() and widths.min() == widths.max():
        return window(sheet, top, left, int(heights.max()), int(widths.max()))
    if not any([np.ptp(edges[side]) for side in (0, 1, 3)]):
        whole = Ref(sheet, *[int(edge.max()) for edge in edges])
        if (growing := first_rows(whole, heights)) is not None:
            return growing

    def of_one_size(values: list[Any]) -> Value:
        if type(values[0]) is float:
            return Ref(sheet, int(values[0]), int(values[1]), int(values[2]), int(values[3]))
        return area_between(sheet, *[value.data[..., 0, 0].astype(np.intp) for value in values])

    batches: list[Value] = [
        Array(edge[..., None, None].astype(float)).flagged(True) for edge in edges
    ]
    return each_group(of_one_size, batches, [heights, widths])
