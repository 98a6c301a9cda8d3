"""How arrays of different sizes meet: a single row or column is stretched, the rest is padded."""

from collections.abc import Iterable, Sequence

import numpy as np

from pylambda.values.arrays import Array, Plane, Shape, combine
from pylambda.values.errors import NA, ExcelError
from pylambda.values.limits import reserve
from pylambda.values.scalars import Omitted, Scalar


def common_shape(shapes: Iterable[Shape]) -> Shape:
    """The largest size along each axis, counting axes from the end."""
    result: Shape = ()
    for shape in shapes:
        if shape != result:
            if len(shape) > len(result):
                shape, result = result, shape
            extra = len(result) - len(shape)
            result = result[:extra] + tuple(map(max, result[extra:], shape))
    return result


def missing() -> ExcelError:
    """What fills the gap where arrays of different sizes meet."""
    return ExcelError(NA, "the arrays differ in size")


def align(arrays: Sequence[Array]) -> tuple[Sequence[Array], Shape]:
    """Pad with #N/A so that NumPy can broadcast the arrays, and give the shape they then make."""
    shape = common_shape([array.data.shape for array in arrays])
    reserve(shape)
    rows, columns = shape[-2:]
    for array in arrays:
        *_, height, width = array.data.shape
        if 1 != height != rows or 1 != width != columns:
            gap = missing()
            return [
                padded(each, rows if each.rows > 1 else 1, columns if each.columns > 1 else 1, gap)
                for each in arrays
            ], shape
    return arrays, shape


def padded(array: Array, rows: int, columns: int, filler: Scalar | Omitted) -> Array:
    """`array` grown at the bottom and the right."""
    height, width = array.rows, array.columns
    if (height, width) == (rows, columns):
        return array
    shape = (*array.lanes, rows, columns)
    reserve(shape)

    def grow(planes: list[Plane]) -> Plane:
        grown = np.empty(shape, np.result_type(*planes))
        grown[..., :height, :width], grown[..., :height, width:] = planes
        grown[..., height:, :] = planes[1]
        return grown

    return combine([array, Array.of_scalar(filler)], grow)
