"""Matrix products, inverses and determinants."""

from math import hypot, isfinite, prod
from typing import Final

import numpy as np

from pylambda.functions.gathering import Outcome, PerLane, add_up, flat
from pylambda.functions.kinds import Int, Stack
from pylambda.functions.lifting import require
from pylambda.functions.registry import XLFN, builtin
from pylambda.values.arrays import Array, Floats
from pylambda.values.batches import Value
from pylambda.values.coercion import as_array
from pylambda.values.errors import NUM, VALUE, Fault
from pylambda.values.limits import reserve
from pylambda.values.scalars import NUMBER
from pylambda.values.shapes import common_shape
from pylambda.values.small import small_numbers

# Up to this many multiplications, a product is added up in Excel's order and so has Excel's last
# digit. Larger ones go to BLAS.
_MOST_IN_ORDER: Final = 4096
_FEW_CELLS: Final = 1024
_FEW_ROWS: Final = 8  # up to here, Python eliminates more quickly than NumPy
_LARGEST_ELIMINATED: Final = 100
_DOUBTFUL_CONDITION: Final = 1e12


def _only_numbers(array: Array, outcome: Outcome) -> Floats:
    """The cells of a matrix. A lane in which any is not a number fails."""
    if array.kind == NUMBER:
        return array.data
    outcome.fail_on_errors(array)
    is_number = array.where(NUMBER)
    outcome.fail(~flat(is_number).all(-1), VALUE, "a cell is blank or is not a number")
    return np.where(is_number, array.data, 0.0)


def _finished(matrix: Floats, outcome: Outcome) -> Array:
    """A failure is one error in place of a whole matrix, which a batch of matrices cannot hold."""
    outcome.set_aside()
    require(np.isfinite(matrix), NUM, "a result is too large")
    return Array(matrix)


def _product_in_order(left: Floats, right: Floats, shape: tuple[int, ...]) -> Floats:
    if prod(shape) < _FEW_CELLS:
        total: Floats = add_up(left[..., :, None, :] * right.swapaxes(-1, -2)[..., None, :, :])
        return total
    # With the first axis innermost, NumPy's loops run along the lanes, which are long.
    left, right = np.asfortranarray(left), np.asfortranarray(right)
    total, term = np.zeros(shape, order="F"), np.empty(shape, order="F")
    for inner in range(left.shape[-1]):
        total += np.multiply(left[..., :, inner, None], right[..., None, inner, :], out=term)
    return total


def _all_finite(matrix: Floats) -> bool:
    return 0 not in np.isfinite(matrix).tobytes()


def _negated_columns(array: Array) -> Floats:
    """Taking away products of these adds them in order, which NumPy's sum does not."""
    return np.negative(array.data.T, order="C")[:, :, None]


def _mmult_quickly(array1: Value, array2: Value) -> Array | None:
    left, right = small_numbers(array1), small_numbers(array2)
    if left is None or right is None or left.shape[1] != len(right):
        return None
    rows, columns = len(left), right.shape[1]
    if left.size * columns > _MOST_IN_ORDER or rows * columns >= _FEW_CELLS:
        return None
    if rows < len(right) and columns == 1:
        total = np.add.accumulate(left * right.T, 1)[:, -1:] + 0.0
    else:
        terms = as_array(array1).cached(_negated_columns) * right[:, None]
        total = np.subtract.reduce(terms, 0, initial=0.0)
    return Array(total) if _all_finite(total) else None


@builtin("MMULT", quick=_mmult_quickly)
def mmult(array1: Stack, array2: Stack) -> Array:
    outcome = Outcome()
    left, right = _only_numbers(array1, outcome), _only_numbers(array2, outcome)
    (rows, inner), (height, columns) = left.shape[-2:], right.shape[-2:]
    if inner != height:
        outcome.abandon(VALUE, f"{inner} columns cannot be multiplied by {height} rows")
    shape = (*common_shape([left.shape[:-2], right.shape[:-2]]), rows, columns)
    reserve(shape)
    if rows * inner * columns <= _MOST_IN_ORDER:
        return _finished(_product_in_order(left, right, shape), outcome)
    return _finished(left @ right, outcome)


def _square(array: Array, outcome: Outcome) -> Floats:
    matrix = _only_numbers(array, outcome)
    if array.rows != array.columns:
        outcome.abandon(VALUE, "the matrix is not square")
    return matrix


def _pivots(matrices: Floats) -> Floats:
    """The pivots of Gaussian elimination, signed so that their product is the determinant.

    LAPACK multiplies by reciprocals, so it can miss the exact 0 that two equal rows give here.
    """
    size = matrices.shape[-1]
    rest = matrices.reshape(-1, size, size).copy()
    lanes, pivots = np.arange(len(rest)), np.empty((len(rest), size))
    for step in range(size):
        best = np.abs(rest[:, :, 0]).argmax(1)
        row = rest[lanes, best]
        rest[lanes, best] = rest[:, 0]
        pivots[:, step] = np.where(best == 0, row[:, 0], -row[:, 0])
        factors = rest[:, 1:, :1] / np.where(row[:, :1] == 0, 1.0, row[:, :1])[:, None]
        rest = rest[:, 1:, 1:] - factors * row[:, None, 1:]
    return pivots.reshape(matrices.shape[:-1])


def _small_square(array: Value) -> Floats | None:
    matrix = small_numbers(array)
    return matrix if matrix is not None and len(matrix) == matrix.shape[1] <= _FEW_ROWS else None


def _mdeterm_quickly(array: Value) -> float | None:
    """The steps of `_pivots`, on lists."""
    if (matrix := _small_square(array)) is None:
        return None
    rest, product = matrix.tolist(), 1.0
    while rest:
        top = rest[0]
        best = 0
        for at in range(1, len(rest)):
            if abs(rest[at][0]) > abs(top[0]):
                best, top = at, rest[at]
        rest[best] = rest[0]
        del rest[0]
        pivot = top.pop(0)
        product *= -pivot if best else pivot
        for row in rest:
            factor = row.pop(0) / (pivot or 1.0)
            for at, cell in enumerate(top):
                row[at] -= factor * cell
    return product + 0.0 if isfinite(product) else None


@builtin("MDETERM", quick=_mdeterm_quickly)
def mdeterm(array: Stack) -> PerLane:
    outcome = Outcome()
    matrix = _square(array, outcome)
    if array.rows > _LARGEST_ELIMINATED:
        return outcome.result(np.linalg.det(matrix))
    return outcome.result(np.multiply.reduce(_pivots(matrix), -1) + 0.0)


def _inverse(matrices: Floats) -> Floats:
    """NaN where LAPACK finds a matrix singular."""
    try:
        return np.asarray(np.linalg.inv(matrices), np.float64)
    except np.linalg.LinAlgError:
        singular = (np.linalg.slogdet(matrices).sign == 0)[..., None, None]
        regular = np.where(singular, np.eye(matrices.shape[-1]), matrices)
        return np.where(singular, np.nan, np.linalg.inv(regular))


def _minverse_quickly(array: Value) -> Array | None:
    if (matrix := _small_square(array)) is None:
        return None
    inverse = _inverse(matrix)
    # No smaller than the body's measure, and not finite unless every cell is.
    condition = hypot(*inverse.ravel().tolist()) * hypot(*matrix.ravel().tolist())
    return Array(inverse + 0.0) if condition < _DOUBTFUL_CONDITION else None


@builtin("MINVERSE", quick=_minverse_quickly)
def minverse(array: Stack) -> Array:
    """As in Excel, only a pivot of exactly 0 makes a matrix singular."""
    outcome = Outcome()
    matrix = _square(array, outcome)
    inverse = _inverse(matrix)
    condition = np.abs(inverse).max((-2, -1)) * np.abs(matrix).max((-2, -1))
    doubtful = ~(condition < _DOUBTFUL_CONDITION)
    if doubtful.any():
        singular = np.isnan(condition) | (doubtful & (_pivots(matrix) == 0).any(-1))
        outcome.fail(singular, NUM, "the matrix is singular")
    return _finished(inverse + 0.0, outcome)


@builtin("MUNIT", XLFN)
def munit(dimension: Int) -> Array:
    if dimension < 1:
        raise Fault(VALUE, "the dimension must be at least 1")
    reserve((dimension, dimension))
    return Array(np.eye(dimension))
