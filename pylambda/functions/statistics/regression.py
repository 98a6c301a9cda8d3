"""Least squares with any number of variables: LINEST, LOGEST, TREND and GROWTH."""

from typing import Any, Final, NamedTuple

import numpy as np

from pylambda.functions.gathering import flat
from pylambda.functions.kinds import Flag, Stack
from pylambda.functions.lifting import AwkwardLanes, checked, require
from pylambda.functions.registry import builtin
from pylambda.values.arrays import Array, Floats, Mask, fail_where
from pylambda.values.errors import NA, NUM, REF, VALUE, Fault
from pylambda.values.limits import reserve
from pylambda.values.scalars import NUMBER

# The normal equations lose about as many digits as the largest variance inflation factor has.
_LARGEST_INFLATION: Final = 1e3
# A column is collinear when the others leave no more than this share of its length unexplained:
# of its length about its mean, or of its whole length, where rounding of the data dominates.
_COLLINEAR: Final = 1e-11
_ROUNDING: Final = 1e-14


class _Fit(NamedTuple):
    """Vectors are columns and single numbers are 1x1, after any batch axes."""

    slopes: Floats
    intercept: Floats
    means: Floats  # of the variables, as a row; zeros without a constant
    inverse: Floats  # of the centred variables' cross products; zeros for a dropped column
    rank: int
    x: Floats  # centred
    y: Floats  # centred


def _matrix(array: Array) -> Floats:
    if array.kind != NUMBER:
        require(array.where(NUMBER), VALUE, "a cell is blank or is not a number")
    return array.data


def _transposed(matrix: Floats) -> Floats:
    return matrix.swapaxes(-1, -2)


def _diagonal(matrix: Floats) -> Floats:
    return matrix.diagonal(0, -2, -1)[..., None]


def _known_x(known_y: Array, known_x: Array | None) -> Floats:
    """Sizes are checked before any cell is, so call this first."""
    rows, columns = known_y.rows, known_y.columns
    if known_x is None:
        return np.arange(1.0, rows * columns + 1).reshape(rows, columns)
    same_rows, same_columns = known_x.rows == rows, known_x.columns == columns
    if not ((same_rows and (same_columns or columns == 1)) or (same_columns and rows == 1)):
        raise Fault(REF, "the known x and y values do not match in size")
    return _matrix(known_x)


def _cases(y: Floats, x: Floats) -> Floats:
    """`x` with a row for each value of `y` and a column for each variable."""
    rows, columns = y.shape[-2:]
    if x.shape[-2:] == (rows, columns):
        return flat(x)[..., None]
    return x if columns == 1 and x.shape[-2] == rows else _transposed(x)


def _are_sound(sound: Mask) -> bool:
    """Whether every cell is true. In a batch, the lanes where one is not are fitted alone."""
    if sound.all():
        return True
    if sound.ndim > 2:
        raise AwkwardLanes(~sound.all((-2, -1)))
    return False


def _by_normal_equations(x: Floats, y: Floats, gram: Floats) -> tuple[Floats, Floats] | None:
    """The quick way, or None where it would lose accuracy."""
    lengths = np.sqrt(_diagonal(gram))
    scale = lengths * _transposed(lengths)
    correlations = gram / scale
    if gram.shape[-1] == 1:
        inverse = 1 / correlations
    elif _are_sound(np.linalg.det(correlations)[..., None, None] > 0):
        inverse = np.asarray(np.linalg.inv(correlations), np.float64)
    else:
        return None
    if not _are_sound(np.abs(inverse) < _LARGEST_INFLATION):
        return None
    inverse /= scale
    slopes = inverse @ (_transposed(x) @ y)
    return slopes + inverse @ (_transposed(x) @ (y - x @ slopes)), inverse


def _independent_columns(triangle: Floats, negligible: Floats) -> list[int]:
    """Gram-Schmidt with pivoting: of collinear columns the longer stays, or else the earlier."""
    rest, kept = triangle.copy(), []
    for _ in range(min(triangle.shape)):
        lengths = np.linalg.norm(rest, axis=0)
        lengths[lengths <= negligible] = 0
        if not lengths.any():
            break
        best = int(np.argmax(lengths >= lengths.max() * (1 - 1e-9)))
        direction = rest[:, best] / lengths[best]
        rest -= np.outer(direction, direction @ rest)
        kept.append(best)
    return kept


def _by_reflections(x: Floats, y: Floats, negligible: Floats) -> tuple[Floats, Floats, int]:
    """Householder QR, without the collinear columns."""
    variables = x.shape[-1]
    triangle = np.asarray(np.linalg.qr(np.hstack([x, y]), "r"))
    kept = _independent_columns(triangle[:, :variables], negligible)
    rank = len(kept)
    slopes, inverse = np.zeros((variables, 1)), np.zeros((variables, variables))
    if kept:
        # Each has its type, as mypy takes half a minute over these calls without.
        columns: Floats = triangle[:, [*kept, variables]]
        reduced: Floats = np.linalg.qr(columns, "r")
        square: Floats = reduced[:rank, :rank]
        targets: Floats = reduced[:rank, rank:]
        slopes[kept] = np.linalg.solve(square, targets)
        root = np.linalg.inv(square)
        inverse[np.ix_(kept, kept)] = root @ root.T
    return slopes, inverse, rank


def _centred(columns: Floats, has_constant: bool) -> tuple[Floats, Floats]:
    """The columns less their means, and those means."""
    columns = np.ascontiguousarray(columns)
    if not has_constant:
        return columns, np.zeros_like(columns[..., :1, :])
    count = columns.shape[-2]
    means = np.ones((1, count)) @ columns / count
    return columns - means, means


def _fit(known_x: Floats, known_y: Floats, has_constant: bool) -> _Fit:
    x, means = _centred(_cases(known_y, known_x), has_constant)
    y, mean_y = _centred(flat(known_y)[..., None], has_constant)
    count, variables = x.shape[-2:]
    reserve((*x.shape[:-2], variables, variables))
    gram = _transposed(x) @ x
    lengths = np.sqrt(_diagonal(gram))[..., 0]
    negligible = _COLLINEAR * lengths + _ROUNDING * count**0.5 * np.abs(means[..., 0, :])
    varies = _are_sound((lengths > negligible)[..., None])
    solved = _by_normal_equations(x, y, gram) if varies else None
    if solved is not None:
        (slopes, inverse), rank = solved, variables
    elif y.ndim > 2:
        raise AwkwardLanes(np.array(True))
    elif not np.isfinite(gram).all():
        raise Fault(NUM, "the numbers are too large")
    else:
        slopes, inverse, rank = _by_reflections(x, y, negligible)
    return _Fit(slopes, mean_y - means @ slopes, means, inverse, rank, x, y)


def _coefficient_row(slopes: Floats, intercept: Floats) -> Floats:
    """Excel lists the last variable first and the intercept last."""
    return np.concatenate([_transposed(slopes)[..., ::-1], intercept], -1) + 0.0


def _sum_of_squares(column: Floats) -> Floats:
    squares: Floats = _transposed(column) @ column
    return squares


def _with_statistics(coefficients: Floats, fit: _Fit, has_constant: bool) -> Array:
    count = fit.x.shape[-2]
    freedom = max(count - fit.rank - has_constant, 0)
    fitted = fit.x @ fit.slopes
    explained = _sum_of_squares(fitted)
    residual = _sum_of_squares(fit.y - fitted) * (freedom > 0)
    variance = residual / max(freedom, 1)
    of_intercept = 1 / count + fit.means @ fit.inverse @ _transposed(fit.means)
    errors = _coefficient_row(variance * _diagonal(fit.inverse), variance * of_intercept)
    table = np.zeros((*coefficients.shape[:-2], 5, coefficients.shape[-1]))
    table[..., :1, :], table[..., 1:2, :] = coefficients, np.sqrt(errors)
    total = explained + residual
    summary: list[Any] = [
        np.where(total == 0, 1.0, explained / total), np.sqrt(variance),
        explained / fit.rank / variance, freedom,
        explained, residual,
    ]  # fmt: skip
    for position, value in enumerate(summary):
        row, column = divmod(position, 2)
        table[..., 2 + row, column, None, None] = value
    unused = np.zeros(table.shape[-2:], np.bool_)
    unused[2:, 2:] = True
    unused[1, -1] = not has_constant
    return fail_where(unused, checked(table), NA, "this cell of the statistics is not used")


def _logarithms(known_y: Array) -> Floats:
    y = _matrix(known_y)
    require(y > 0, NUM, "a y value is not positive")
    return np.log(y)


@builtin("LINEST", empty_is_default=True)
def linest(
    known_y: Stack, known_x: Stack | None = None, const: Flag = True, stats: Flag = False
) -> Array:
    """A collinear column gets a coefficient and a standard error of 0, and costs no freedom."""
    fit = _fit(_known_x(known_y, known_x), _matrix(known_y), const)
    coefficients = _coefficient_row(fit.slopes, fit.intercept)
    return _with_statistics(coefficients, fit, const) if stats else checked(coefficients)


@builtin("LOGEST", empty_is_default=True)
def logest(
    known_y: Stack, known_x: Stack | None = None, const: Flag = True, stats: Flag = False
) -> Array:
    fit = _fit(_known_x(known_y, known_x), _logarithms(known_y), const)
    coefficients = np.exp(_coefficient_row(fit.slopes, fit.intercept))
    return _with_statistics(coefficients, fit, const) if stats else checked(coefficients)


def _predictions(x: Floats, y: Floats, new_x: Array | None, has_constant: bool) -> Floats:
    new = x if new_x is None else _matrix(new_x)
    fit = _fit(x, y, has_constant)
    variables = fit.slopes.shape[-2]
    if variables == 1:
        return new * fit.slopes + fit.intercept
    by_rows = y.shape[-1] == 1 and x.shape[-2] == y.shape[-2]
    cases = np.ascontiguousarray(new if by_rows else _transposed(new))
    if cases.shape[-1] != variables:
        raise Fault(REF, "the new x values have another number of variables")
    predicted = cases @ fit.slopes + fit.intercept
    return predicted if by_rows else _transposed(predicted)


@builtin("TREND", empty_is_default=True)
def trend(
    known_y: Stack, known_x: Stack | None = None, new_x: Stack | None = None, const: Flag = True
) -> Array:
    return checked(_predictions(_known_x(known_y, known_x), _matrix(known_y), new_x, const))


@builtin("GROWTH", empty_is_default=True)
def growth(
    known_y: Stack, known_x: Stack | None = None, new_x: Stack | None = None, const: Flag = True
) -> Array:
    logarithms = _predictions(_known_x(known_y, known_x), _logarithms(known_y), new_x, const)
    return checked(np.exp(logarithms))
