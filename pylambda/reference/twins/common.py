"""What the twins share: their registry, and the library's rules for labels, ties and seeds."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Table = NDArray[Any]
Floats = NDArray[np.float64]
Codes = NDArray[np.intp]

TWINS: dict[str, Callable[..., Any]] = {}
_PRIME = 8_388_593


def twin[Function: Callable[..., Any]](name: str) -> Callable[[Function], Function]:
    """Registers a function as the twin of the formula called `name`."""

    def register(function: Function) -> Function:
        TWINS[name] = function
        return function

    return register


def floats(array: ArrayLike) -> Floats:
    return np.asarray(array, dtype=np.float64)


def table(rows: Iterable[Sequence[Any]]) -> Table:
    """Rows of mixed text and numbers, with each cell keeping its type."""
    return np.array([list(row) for row in rows], dtype=object)


def column(values: Iterable[Any]) -> Table:
    return table([value] for value in values)


def cells(array: Any) -> list[Any]:
    """The cells row by row, as Python values."""
    return list(np.asarray(array, dtype=object).flat)


def is_number(value: object) -> bool:
    return isinstance(value, int | float | np.number) and not isinstance(value, bool)


def label_key(label: Any) -> tuple[int, Any]:
    """Equal for labels that Excel's = calls equal; numbers sort before text before logicals."""
    if isinstance(label, str):
        return 1, label.lower()
    return (0 if is_number(label) else 2), label


def encode(array: Any) -> tuple[list[Any], Codes]:
    """The different labels in the order first seen, and each cell's place among them from 0."""
    seen: dict[tuple[int, Any], tuple[int, Any]] = {}
    codes = [seen.setdefault(label_key(cell), (len(seen), cell))[0] for cell in cells(array)]
    return [label for _, label in seen.values()], np.array(codes, dtype=np.intp)


def as_text(value: Any) -> str:
    """A value as Excel's & writes it."""
    if isinstance(value, str):
        return value
    if not is_number(value):
        return str(value).upper()
    plain = np.format_float_positional(float(f"{value:.15g}"), trim="-")
    return plain if len(plain.lstrip("-")) <= 20 else f"{value:.15G}"


def first_best(scores: Floats) -> Codes:
    """The place of the top score along the last axis; the first of those alike to 12 digits."""
    top = scores.max(axis=-1, keepdims=True)
    return np.asarray(np.argmax(scores >= top - np.abs(top) * 1e-12, axis=-1))


def feature_names(array: Table, headers: Any = None) -> list[Any]:
    if headers is None:
        return [f"Feature {number + 1}" for number in range(array.shape[1])]
    return cells(headers)


def centre_and_scale(array: Table) -> tuple[Floats, Floats]:
    """Each column's mean and population deviation; a constant column has its value and 1."""
    values = floats(array)
    constant = np.ptp(values, axis=0) == 0
    means = np.where(constant, values[0], values.mean(axis=0))
    return means, np.where(constant, 1.0, values.std(axis=0))


def uniform(positions: Iterable[int], seed: float) -> Floats:
    """The library's random numbers, in exact integer arithmetic."""

    def cube(value: int) -> int:
        return pow(value, 3, _PRIME)

    key = cube(int(seed) + 2_718_281)
    states = [cube(cube(cube(position + key) + 3_141_592) + key) for position in positions]
    return (floats(states) + 0.5) / _PRIME


def shuffle(count: int, seed: float) -> Codes:
    """The numbers below `count` in the order that the seed gives them."""
    return np.argsort(uniform(range(1, count + 1), seed))
