"""Joining the parts of a ragged batch that have come to the same shape."""

from collections.abc import Iterable, Sequence
from math import prod
from typing import Any

import numpy as np

from pylambda.values.arrays import Array, Indexes, combine
from pylambda.values.references import Origin

type Parted = tuple[Sequence[Any], Indexes, Indexes]  # as a `Ragged` holds them


def regrouped(parts: Sequence[Any], owner: Indexes, position: Indexes, most_cells: float) -> Parted:
    """With one part for each shape, except where a part's lanes hold over `most_cells` in all."""
    joined: list[Any] = []
    owners, starts, strides = np.zeros((3, len(parts)), np.intp)
    for numbers in _alike(parts, np.bincount(owner.ravel()).tolist(), most_cells):
        members = [parts[number] for number in numbers]
        owners[numbers], strides[numbers] = len(joined), 1
        if len(members) > 1:
            counts = np.array([prod(part.lanes) for part in members])
            starts[numbers], strides[numbers] = counts.cumsum() - counts, counts > 1
        joined.append(_end_to_end(members) if len(members) > 1 else members[0])
    return joined, owners[owner], starts[owner] + strides[owner] * position


def _alike(parts: Sequence[Any], lanes: list[int], most_cells: float) -> Iterable[list[int]]:
    """The numbers of the parts that have any lanes, in groups that can be one part."""
    by_form: dict[object, list[int]] = {}
    for number, count in enumerate(lanes):
        part, form = parts[number], object()
        if (
            type(part) is Array
            and max(count * part.rows * part.columns, part.data.size) <= most_cells
        ):
            form = part.rows, part.columns, part.scalar, part.origin and part.origin.sheet
        if count:
            by_form.setdefault(form, []).append(number)
    return by_form.values()


def _end_to_end(parts: Sequence[Any]) -> Array:
    first = parts[0]
    lanes = (-1, first.rows, first.columns)
    cells = combine(parts, lambda planes: np.concatenate([p.reshape(lanes) for p in planes]))
    if first.origin is None:
        return cells.flagged(first.scalar)
    addresses = np.concatenate([part.origin.addresses for part in parts])
    return cells.flagged(first.scalar, Origin(first.origin.sheet, addresses))
