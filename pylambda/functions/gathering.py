"""Gathering the numbers that SUM and its kin work on, for plain and batched arguments alike.

A value given directly is coerced. In a reference or an array, whatever is not a number is skipped.
The first error wins. Gathered planes have the shape (*lanes, cells), and what is computed from
them has the shape of the lanes: a NumPy scalar, if nothing is batched.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Annotated, Any, Final, NamedTuple, NoReturn

import numpy as np

from pylambda.functions.lifting import AwkwardLanes
from pylambda.values.arrays import Array, Floats, Mask, Plane, choose
from pylambda.values.batches import Unbatchable, Value
from pylambda.values.coercion import as_array, attempt, errors_of, is_single, map_pooled, to_number
from pylambda.values.errors import NA, VALUE, ExcelError, Fault
from pylambda.values.limits import reserve
from pylambda.values.references import Areas, Ref
from pylambda.values.scalars import BLANK, ERROR, FUNCTION, LOGICAL, NUMBER, OMITTED, TEXT, Scalar
from pylambda.values.shapes import common_shape

# The result of a built-in that gives one value in each lane.
PerLane = Annotated[Array | float | bool, "one value in each lane"]

# NumPy pays for each lane that it reduces, so many short lanes are done slice by slice.
_SHORT_LANE: Final = 16
_MANY_LANES: Final = 200
# It also runs across the lanes if they lie side by side, so a few long ones are done one by one.
_LONG_LANE: Final = 1000
_FEW_LANES: Final = 8
_SHORT_SUM: Final = 200  # up to here, running totals cost less than the set-up of a reduction
_FLOAT: Final = np.dtype(np.float64)


class Rules(NamedTuple):
    """Which cells count. Text that counts is 0, and a logical is 0 or 1."""

    in_references: tuple[int, ...] = (NUMBER,)
    in_arrays: tuple[int, ...] = (NUMBER,)
    # What direct text stands for: None skips it, and a `Fault` is the result.
    of_text: Callable[[Scalar], float | None] = to_number
    skips_errors: bool = False


NUMBERS: Final = Rules()
# AVERAGEA and its kin count text and logicals, but only in a reference.
ALL_VALUES: Final = Rules(in_references=(NUMBER, LOGICAL, TEXT))


class Part(NamedTuple):
    values: Plane  # numbers or booleans, which mean nothing where `present` is false
    present: Mask | None  # None if all are; a part that is not batched never has gaps

    def filled(self, filler: float) -> Plane:
        return self.values if self.present is None else np.where(self.present, self.values, filler)


class Outcome:
    """The errors found so far in each lane. One that settles every lane is raised at once."""

    __slots__ = ("failures",)

    def __init__(self) -> None:
        self.failures: list[tuple[Mask, Array]] = []

    def fail(self, mask: Any, code: str, why: str = "") -> None:
        """Give this error in the lanes where `mask` holds, unless they have one already."""
        if mask is not False and mask is not np.False_ and np.count_nonzero(mask):
            self._add(np.asarray(mask)[..., None, None], Array.of_scalar(ExcelError(code, why)))

    def abandon(self, code: str, why: str) -> NoReturn:
        """Give this error in every lane that has none yet."""
        raise Unbatchable if self.failures else Fault(code, why)

    def set_aside(self) -> None:
        """Have the body called again without the lanes that failed, which get only their error."""
        if self.failures:
            mask, errors = self.failures[0]
            raise AwkwardLanes(mask[..., 0, 0], errors)

    def fail_on_errors(self, array: Array) -> None:
        """Give each lane's first error in `array`."""
        if (errors := errors_of(array)) is None:
            return
        errors = flat(errors)
        first = errors.argmax(-1, keepdims=True)
        found = array.rearranged(
            lambda plane: np.take_along_axis(flat(plane), first, -1)[..., None]
        )
        self._add(found.where(ERROR), found)

    def _add(self, mask: Mask, errors: Array) -> None:
        if mask.ndim == 2 and not self.failures:
            error = errors.first_error()
            assert error is not None
            raise Fault(error)
        self.failures.append((mask, errors))

    def result(self, lanes: Any) -> PerLane:
        """A built-in's result, from a number or logical for each lane."""
        if not self.failures and type(lanes) is not np.ndarray:
            return lanes  # type: ignore[no-any-return]
        return self.spoil(np.asarray(lanes)[..., None, None])

    def spoil(self, cells: Plane | Array) -> Array:
        """`cells`, with each failed lane's error in all of that lane."""
        if not isinstance(cells, Array):
            cells = Array.of_logicals(cells) if cells.dtype == bool else Array(cells + 0.0)
        for mask, errors in reversed(self.failures):
            cells = choose(mask, errors, cells)
        return cells


class Numbers(Outcome):
    """The numbers in some arguments, in order."""

    __slots__ = ("parts",)

    def __init__(
        self, arguments: Sequence[Value], rules: Rules = NUMBERS, after: Outcome | None = None
    ) -> None:
        """`after` holds the errors of the arguments that come before these, and gets theirs."""
        self.failures = [] if after is None else after.failures
        self.parts: list[Part] = []
        for argument in arguments:
            if type(argument) is Array:
                if argument.scalar and argument.kind != NUMBER and is_direct(argument):
                    self._add_direct(argument, rules)
                else:
                    kinds = rules.in_references if argument.origin else rules.in_arrays
                    self._add_cells(argument, kinds, rules)
            elif type(argument) is float or type(argument) is bool:
                self.parts.append(Part(np.array([argument]), None))
            elif type(argument) is Ref or type(argument) is Areas:
                for cells in cells_in(argument):
                    self._add_cells(cells, rules.in_references, rules)
            else:
                self._add_direct(as_array(0.0 if argument is OMITTED else argument), rules)

    def _add_direct(self, array: Array, rules: Rules) -> None:
        if array.has(TEXT) or array.has(FUNCTION):
            converted = map_pooled(array, lambda item: attempt(rules.of_text, item))
            array = choose(array.where(TEXT) | array.where(FUNCTION), converted, array)
        self._add_cells(array, (NUMBER, LOGICAL), rules)

    def _add_cells(self, array: Array, kinds: tuple[int, ...], rules: Rules) -> None:
        values = flat(array.data)
        if array.kind in kinds and array.kind != TEXT:
            self.parts.append(Part(values, None))
            return
        if not rules.skips_errors:
            self.fail_on_errors(array)
        if TEXT in kinds:
            values = np.where(flat(array.where(TEXT)), 0.0, values)
        present = flat(reduce(np.logical_or, map(array.where, kinds)))
        self.parts.append(Part(values, present) if array.lanes else Part(values[present], None))

    @property
    def count(self) -> Any:
        """How many numbers each lane has: an int, if that is the same for all."""
        count: Any = 0
        for values, present in self.parts:
            count = count + (values.shape[-1] if present is None else add_up(present))
        return count

    def joined(self) -> Part:
        """All the numbers in one plane of floats."""
        if len(self.parts) != 1:
            values = _join([part.values for part in self.parts], np.float64)
            if all(part.present is None for part in self.parts):
                self.parts = [Part(values, None)]
            else:
                masks = [np.full(v.shape[-1], True) if p is None else p for v, p in self.parts]
                self.parts = [Part(values, np.broadcast_to(_join(masks, np.bool_), values.shape))]
        part = self.parts[0]
        if part.values.dtype.kind != "f":
            part = self.parts[0] = Part(part.values.astype(np.float64), part.present)
        return part

    def fold(self, operation: np.ufunc, identity: Any) -> Any:
        """Reduce each lane by an operation whose order does not matter."""
        folded = [fold(operation, part.filled(identity), identity) for part in self.parts]
        return reduce(operation, folded)


def is_direct(batch: Array) -> bool:
    """Whether an array stands for values rather than for references."""
    if batch.origin is None:
        return True
    if not batch.origin.addresses.all():
        raise Unbatchable
    return False


def _join(planes: list[Plane], dtype: type) -> Plane:
    lanes = common_shape([plane.shape[:-1] for plane in planes])
    if not lanes:
        return np.concatenate(planes, dtype=dtype)
    size = sum(plane.shape[-1] for plane in planes)
    reserve((*lanes, 1, size))
    joined: Plane = np.moveaxis(np.empty((size, *lanes), dtype), 0, -1)
    start = 0
    for plane in planes:
        joined[..., start : start + plane.shape[-1]] = plane
        start += plane.shape[-1]
    return joined


def flat(plane: Plane) -> Plane:
    """Each lane's cells along one axis, row by row."""
    if plane.ndim == 2:
        return plane.ravel()
    shape = plane.shape
    return plane.reshape((*shape[:-2], shape[-2] * shape[-1]))


def per_cell(lanes: Any) -> Any:
    """A number for each lane, made to line up with that lane's cells."""
    return lanes[..., None] if type(lanes) is np.ndarray else lanes


def cells_in(reference: Ref | Areas) -> Iterator[Array]:
    """The cells of each area, as far as the sheet is used."""
    for ref in reference.refs if isinstance(reference, Areas) else (reference,):
        yield ref.used().read()


def _has_short_lanes(plane: Plane) -> bool:
    size: int = plane.shape[-1]
    return 0 < size <= _SHORT_LANE and plane.size >= size * _MANY_LANES


def _reduce(operation: np.ufunc, plane: Plane, identity: Any) -> Any:
    if plane.ndim == 2 and len(plane) <= _FEW_LANES and plane.shape[1] >= _LONG_LANE:
        return np.array([_reduce(operation, lane, identity) for lane in plane])
    return operation.reduce(plane, -1, type(identity), initial=identity)


def fold(operation: np.ufunc, plane: Plane, identity: Any) -> Any:
    """Reduce the last axis, to the type of `identity`. Use `add_up` for sums."""
    if not _has_short_lanes(plane):
        return _reduce(operation, plane, identity)
    result = operation(identity, plane[..., 0])
    for position in range(1, plane.shape[-1]):
        operation(result, plane[..., position], out=result)
    return result


def add_up(plane: Plane) -> Any:
    """Sum the last axis from left to right, as Excel does."""
    # NumPy adds pairwise, in an order that depends on the layout, but it subtracts in order.
    if plane.ndim == 1:
        if 0 < len(plane) < _SHORT_SUM and plane.dtype is _FLOAT:
            return np.add.accumulate(plane)[-1] + 0.0
        return 0.0 - np.subtract.reduce(plane, 0, _FLOAT, initial=0.0)
    if _has_short_lanes(plane):
        return fold(np.add, plane, 0.0)
    return 0.0 - _reduce(np.subtract, plane, 0.0)


def numbers_in(*arguments: Value, rules: Rules = NUMBERS) -> Floats:
    """The numbers in plain arguments, in order. The first error is raised as a `Fault`."""
    return Numbers(arguments, rules).joined().values


def side_by_side(arguments: Sequence[Value]) -> list[Array]:
    """Arguments whose cells pair up. References of one size lose the blank end that all share."""
    refs = [argument for argument in arguments if type(argument) is Ref]
    if len(refs) < len(arguments) or len({(ref.rows, ref.columns) for ref in refs}) > 1:
        return [as_array(argument) for argument in arguments]
    used = [ref.used() for ref in refs]
    rows, columns = max(ref.rows for ref in used), max(ref.columns for ref in used)
    if (rows, columns) == (refs[0].rows, refs[0].columns):
        return [ref.read() for ref in refs]
    return [ref.part(0, 0, rows, columns).read() for ref in refs]


class Pairs(Outcome):
    """The places at which two arrays of one size both hold numbers."""

    __slots__ = ("count", "first", "present", "second")

    def __init__(self, first: Value, second: Value) -> None:
        self.failures = []
        if type(first) is Array and type(second) is Array:
            ys, xs = first, second
        else:
            ys, xs = side_by_side([first, second])
        for argument, array in ((first, ys), (second, xs)):
            if array.kind != NUMBER and is_single(argument):
                self.fail_on_errors(array)
                self.fail(array.where(BLANK)[..., 0, 0], VALUE, "an array is missing")
        self.first, self.second = flat(ys.floats()), flat(xs.floats())
        self.present: Mask | None = None
        self.count: Any = self.first.shape[-1]
        if self.count != self.second.shape[-1]:
            self.abandon(NA, "the arrays differ in size")
        if ys.kind != NUMBER or xs.kind != NUMBER:
            self.fail_on_errors(ys)
            self.fail_on_errors(xs)
            present = flat(ys.where(NUMBER)) & flat(xs.where(NUMBER))
            if present.ndim > 1:
                self.present, self.count = present, add_up(present)
            else:
                self.first, self.second = self.first[present], self.second[present]
                self.count = len(self.first)

    def total(self, terms: Plane) -> Any:
        """The sum of one term for each pair."""
        return add_up(Part(terms, self.present).filled(0.0))
