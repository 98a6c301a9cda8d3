"""Recognising the small, plain arrays on which a call's overhead outweighs its work."""

from collections.abc import Sequence
from typing import Any, Final

from pylambda.values.arrays import Array, Floats, Shape
from pylambda.values.context import active
from pylambda.values.memory import LARGE_ARRAY
from pylambda.values.references import Ref
from pylambda.values.scalars import KIND_OF_TYPE, LOGICAL, NUMBER

TINY: Final = 32  # cells, which Python goes through sooner than NumPy gets started


def is_small(array: Array, cells: int = LARGE_ARRAY) -> bool:
    return array.data.ndim == 2 and array.data.size < cells


def is_bare(value: Any) -> bool:
    """Whether it is a small array whose plane says all: one of numbers, or one of logicals."""
    return type(value) is Array and value.kind in (NUMBER, LOGICAL) and is_small(value)


def small_numbers(value: Any) -> Floats | None:
    """The plane of a small array or range that holds only numbers."""
    if type(value) is Ref and value.rows * value.columns < LARGE_ARRAY:
        value = value.read()
    if type(value) is Array and value.kind == NUMBER:
        plane = value.data
        if plane.ndim == 2 and plane.size < LARGE_ARRAY:
            return plane
    return None


def operand_for(shape: Shape, value: Any) -> Floats | float | None:
    """A number, or the plane of a small array of numbers that has this shape."""
    if type(value) is float:
        return value
    plane = small_numbers(value)
    return plane if plane is not None and plane.shape == shape else None


def tiny_cells(values: Sequence[Any], most: int = TINY) -> tuple[list[list[Any]], Shape] | None:
    """The cells of each value, stretched to the shape that they make together, and that shape.

    None unless they are scalars and at least one tiny, plain array, and none needs padding.
    """
    operands = []
    shape: Shape = ()
    for value in values:
        if type(value) is Ref and value.rows * value.columns <= most:
            value = value.value()
        if type(value) is Array:
            if value.data.size > most or len(own := value.data.shape) > 2:
                return None
            if shape and own != shape:
                if 1 != own[0] != shape[0] != 1 or 1 != own[1] != shape[1] != 1:
                    return None
                own = max(own[0], shape[0]), max(own[1], shape[1])
            shape = own
        elif type(value) not in KIND_OF_TYPE:
            return None
        operands.append(value)
    if not shape or (count := shape[0] * shape[1]) > most or active.mode == "plain":
        return None
    return [_stretched(v, shape) if type(v) is Array else [v] * count for v in operands], shape


def _stretched(array: Array, shape: Shape) -> list[Any]:
    cells = array.cells()
    if (width := array.data.shape[1]) < shape[1]:
        cells = [cell for cell in cells for _ in range(shape[1] // width)]
    return cells * (shape[0] // len(array.data))
