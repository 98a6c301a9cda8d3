"""Recognising the small, plain arrays on which a call's overhead outweighs its work."""

from typing import Any

from pylambda.values.arrays import Array, Floats, Shape
from pylambda.values.memory import LARGE_ARRAY
from pylambda.values.references import Ref
from pylambda.values.scalars import LOGICAL, NUMBER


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
