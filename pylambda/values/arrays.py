"""Arrays of cells, held as NumPy planes.

The last two axes are rows and columns. Any axes before them are the lanes of a batch (see
`batches`), so code that counts axes from the end serves plain and batched arrays alike.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Final

import numpy as np
from numpy.typing import NDArray

from pylambda.values.errors import ExcelError
from pylambda.values.pool import Pool
from pylambda.values.scalars import (
    BLANK,
    ERROR,
    FUNCTION,
    KIND_OF_TYPE,
    LOGICAL,
    NUMBER,
    TEXT,
    Omitted,
    Scalar,
    kind_of,
)

if TYPE_CHECKING:
    from pylambda.values.references import Origin

type Plane = NDArray[Any]
type Floats = NDArray[np.float64]
type Mask = NDArray[np.bool_]
type Indexes = NDArray[np.intp]
type Shape = tuple[int, ...]

MIXED: Final = -1

_DTYPES: Final = (np.float64, np.intp, np.bool_, np.intp, np.float64, np.intp)
_FEW_CELLS: Final = 24
_MANY_CELLS: Final = 400
_POOLED: Final = (TEXT, ERROR, FUNCTION)


class Array:
    """An immutable array. Never write to its planes: they are shared, some with the user's data.

    `data` holds a finite number, 0 for a blank, 0 or 1 for a logical, or an index into `pool` for
    text, an error or a function. If all cells are of one `kind`, it is float64, bool or intp
    accordingly. Otherwise `kind` is MIXED, `data` is float64, and `mixture` gives each cell's kind.

    A batched array may stand for a scalar in each lane (`scalar`), or for a reference (`origin`).
    """

    __slots__ = ("_cache", "data", "kind", "mixture", "origin", "pool", "scalar", "tail")

    def __init__(
        self,
        data: Plane,
        kind: int = NUMBER,
        pool: Pool | None = None,
        mixture: NDArray[np.uint8] | None = None,
    ) -> None:
        self.data = data
        self.kind = kind
        self.pool = pool
        self.mixture = mixture
        self.scalar = False
        self.tail = 0  # if not 0, all rows from this one on are the same; see `tails`
        self.origin: Origin | None = None
        self._cache: dict[object, Any] | None = None

    @staticmethod
    def of_planes(data: Plane, kinds: NDArray[np.uint8], pool: Pool | None = None) -> Array:
        """From a data plane and a kind plane of one shape. The kinds are kept only if they vary."""
        kind = kinds.item(0) if kinds.size else NUMBER
        if kinds.size <= _MANY_CELLS:
            is_mixed = kinds.tobytes().count(kind) < kinds.size
        else:
            is_mixed = bool(np.count_nonzero(kinds != kind if kind else kinds))
        if is_mixed:
            return Array(data.astype(np.float64, copy=False), MIXED, pool, kinds)
        return Array(
            data.astype(_DTYPES[kind], copy=False), kind, pool if kind in _POOLED else None
        )

    @staticmethod
    def of_logicals(mask: Mask) -> Array:
        return Array(mask, LOGICAL)

    @staticmethod
    def of_texts(texts: Plane) -> Array:
        """From `str` objects or fixed-width strings."""
        return Array(np.arange(texts.size).reshape(texts.shape), TEXT, Pool(texts.ravel()))

    @staticmethod
    def of_scalar(value: Scalar | Omitted) -> Array:
        """A 1x1 array."""
        kind = kind_of(value)
        if kind in _POOLED:
            return Array(_FIRST_ITEM, kind, Pool([value]))
        return Array(np.array(0.0 if kind == BLANK else value, ndmin=2), kind)

    @staticmethod
    def of_cells(cells: Sequence[Scalar | Omitted], shape: Shape) -> Array:
        """From scalars of any kinds, row by row."""
        count, types = len(cells), list(map(type, cells))
        if count and types.count(types[0]) == count:
            kind = kind_of(cells[0])
            if kind in _POOLED:
                return Array(np.arange(count).reshape(shape), kind, Pool(cells))
            if kind != BLANK:
                return Array(np.fromiter(cells, _DTYPES[kind], count).reshape(shape), kind)
        if count <= 2 * _FEW_CELLS:
            kinds = [KIND_OF_TYPE.get(each, FUNCTION) for each in types]
            if len({*kinds}) > 1:
                return _of_few_cells(cells, kinds, shape)
        return Array.of_objects(np.fromiter(cells, object, count), kinds_of(types), shape)

    @staticmethod
    def of_objects(objects: NDArray[np.object_], kinds: NDArray[np.uint8], shape: Shape) -> Array:
        """From flat planes of cells and their kinds. `objects` is overwritten."""
        pooled = np.flatnonzero(_is_pooled(kinds))
        items, codes = objects[pooled], np.arange(len(pooled))
        if len(items) > _FEW_CELLS and not np.count_nonzero(kinds == TEXT):  # errors tend to repeat
            _, firsts, codes = np.unique(_ids(items), return_index=True, return_inverse=True)
            items = items[firsts]
        pool = Pool(items) if len(items) else None
        objects[pooled] = objects[np.flatnonzero(kinds == BLANK)] = 0.0
        data = objects.astype(np.float64)
        data[pooled] = codes
        return Array.of_planes(data.reshape(shape), kinds.reshape(shape), pool)

    @staticmethod
    def of_rows(rows: Sequence[Sequence[Scalar]]) -> Array:
        return Array.of_cells([cell for row in rows for cell in row], (len(rows), len(rows[0])))

    @staticmethod
    def filled(value: Scalar | Omitted, shape: Shape) -> Array:
        """One value everywhere, at no cost in memory."""
        return Array.of_scalar(value).broadcast(shape)

    @property
    def shape(self) -> Shape:
        return self.data.shape

    @property
    def rows(self) -> int:
        rows: int = self.data.shape[-2]
        return rows

    @property
    def columns(self) -> int:
        columns: int = self.data.shape[-1]
        return columns

    @property
    def lanes(self) -> Shape:
        """The batch axes; empty for a plain array."""
        return self.data.shape[:-2]

    @property
    def kinds(self) -> NDArray[np.uint8]:
        """Each cell's kind."""
        if self.mixture is None:
            return _filled(self.data.shape, self.kind, np.uint8)
        return self.mixture

    def has(self, kind: int) -> bool:
        if self.mixture is None:
            return self.kind == kind
        if self.mixture.size <= _MANY_CELLS:
            return kind in self.mixture.tobytes()
        return bool(np.count_nonzero(self.mixture == kind))

    def where(self, kind: int) -> Mask:
        """Which cells are of this kind."""
        if self.mixture is None:
            return _filled(self.data.shape, self.kind == kind, np.bool_)
        mask: Mask = self.mixture == kind
        return mask

    def blanks_as_zeros(self) -> Array:
        if not self.has(BLANK):
            return self
        kinds = np.where(self.where(BLANK), np.uint8(NUMBER), self.kinds)
        return Array.of_planes(self.data, kinds, self.pool)

    def floats(self) -> Floats:
        """`data` as float64. It means nothing where a cell is text, an error or a function."""
        return self.data.astype(np.float64, copy=False)

    def codes(self) -> Indexes:
        """Each cell's index into `pool`; 0 where it has none."""
        if self.mixture is not None:
            return np.where(_is_pooled(self.mixture), self.data, 0).astype(np.intp)
        return self.data if self.kind in _POOLED else np.zeros(self.data.shape, np.intp)

    def cell(self, *index: int) -> Scalar:
        """The cell at (row, column), or at one flat index, counted from 0."""
        value = self.data.item(*index)
        kind = self.kind if self.mixture is None else self.mixture.item(*index)
        if kind == NUMBER:
            return float(value)
        if kind == LOGICAL:
            return bool(value)
        if self.pool is None or kind == BLANK:
            return None
        item: Scalar = self.pool.item(int(value))
        return item

    def objects(self) -> NDArray[np.object_]:
        """A new object array of the cells."""
        if self.kind in (NUMBER, LOGICAL):
            return self.data.astype(object)
        if self.pool is not None and self.mixture is None:
            items = self.pool.stored if self.pool.size > self.data.size else self.pool.objects
            return np.asarray(items.take(self.data), object)
        kinds = self.kinds
        objects = self.data.astype(object)
        objects[kinds == BLANK] = None
        logical = kinds == LOGICAL
        objects[logical] = self.data[logical] != 0
        if self.pool is not None:
            pooled = _is_pooled(kinds)
            objects[pooled] = self.pool.stored.take(self.data[pooled].astype(np.intp))
        return objects

    def cells(self) -> list[Any]:
        """The cells as scalars, row by row."""
        if self.mixture is not None and self.data.size <= 2 * _FEW_CELLS:
            item: Any = self.pool and self.pool.stored.item
            return [
                value if kind == NUMBER
                else item(int(value)) if kind in _POOLED
                else None if kind == BLANK
                else bool(value)
                for value, kind in zip(self.data.ravel().tolist(), self.mixture.tobytes())
            ]  # fmt: skip
        plane = self.data if self.kind in (NUMBER, LOGICAL) else self.objects()
        cells: list[Any] = plane.ravel().tolist()
        return cells

    def first_error(self) -> ExcelError | None:
        if not self.has(ERROR):
            return None
        error = self.cell(int(self.where(ERROR).argmax()))
        assert isinstance(error, ExcelError)
        return error

    def rearranged(self, move: Callable[[Plane], Plane]) -> Array:
        """Slice, gather, reshape or transpose the cells: `move` is applied to each plane."""
        if self.mixture is None:
            return Array(move(self.data), self.kind, self.pool)
        return Array.of_planes(move(self.data), move(self.mixture), self.pool)

    def __getitem__(self, index: Any) -> Array:
        if self.mixture is None:
            return Array(self.data[index], self.kind, self.pool)
        return Array.of_planes(self.data[index], self.mixture[index], self.pool)

    def transposed(self) -> Array:
        return self.rearranged(lambda plane: plane.swapaxes(-1, -2))

    def broadcast(self, shape: Shape) -> Array:
        if self.data.shape == shape:
            return self
        mixture = None if self.mixture is None else np.broadcast_to(self.mixture, shape)
        return Array(np.broadcast_to(self.data, shape), self.kind, self.pool, mixture)

    def flagged(self, scalar: bool, origin: Origin | None = None) -> Array:
        """The same batch, standing for scalars or references."""
        array = Array(self.data, self.kind, self.pool, self.mixture)
        array.scalar, array.origin = scalar, origin
        return array

    def as_scalar(self) -> Scalar | Array:
        """The one cell of a 1x1 array; of a batch, the one cell of each lane."""
        return self.cell(0) if self.data.ndim == 2 else self.flagged(True)

    def compact(self) -> Array:
        """The same cells with a pool no larger than they need, which is then cheap to map."""
        if self.pool is None:
            return self
        if self.mixture is None:
            if self.pool.size <= self.data.size:
                return self
            codes = np.arange(self.data.size).reshape(self.data.shape)
            return Array(codes, self.kind, self.pool.take(self.data.ravel()))
        if self.pool.size <= min(self.data.size, _FEW_CELLS):
            return self
        pooled = _is_pooled(self.mixture)
        if self.pool.size <= np.count_nonzero(pooled):
            return self
        used = self.data[pooled].astype(np.intp)
        data = self.data.copy()
        data[pooled] = np.arange(len(used))
        return Array(data, MIXED, self.pool.take(used) if len(used) else None, self.mixture)

    def cached[T](self, derive: Callable[[Array], T]) -> T:
        """`derive(self)`, computed once: an index for lookups, say."""
        if self._cache is None:
            self._cache = {}
        if derive not in self._cache:
            self._cache[derive] = derive(self)
        result: T = self._cache[derive]
        return result

    def __repr__(self) -> str:
        return f"Array({self.objects().tolist()!r})"


_FIRST_ITEM: Final = np.zeros((1, 1), np.intp)


def _filled(shape: Shape, value: int, dtype: type) -> Plane:
    """`np.full`, in a third of the time."""
    plane: Plane = np.empty(shape, dtype)
    plane.fill(value)
    return plane


def kinds_of(types: list[type], known: Mapping[type, int] = KIND_OF_TYPE) -> NDArray[np.uint8]:
    """The kind for each type, which is FUNCTION for any that is not `known`."""
    if len(types) < _MANY_CELLS:
        return np.array([known.get(each, FUNCTION) for each in types], np.uint8)
    ids = _ids(np.fromiter(types, object, len(types)))
    kinds, left = np.full(len(types), FUNCTION, np.uint8), len(types)
    for each, kind in known.items():
        found = ids == id(each)
        if count := int(np.count_nonzero(found)):
            kinds -= found * np.uint8(FUNCTION - kind)
            if not (left := left - count):
                break
    return kinds


def _ids(objects: NDArray[np.object_]) -> Plane:
    """The bytes of an object array are its items' ids, which NumPy compares 50 times as quickly."""
    return np.frombuffer(objects.tobytes(), np.uintp)


def _of_few_cells(cells: Sequence[Any], kinds: list[int], shape: Shape) -> Array:
    """`Array.of_cells` for cells of several kinds, with few calls of NumPy."""
    items: list[Any] = []
    data = [0.0] * len(cells)
    for at, kind in enumerate(kinds):
        if kind in _POOLED:
            data[at] = len(items)
            items.append(cells[at])
        elif kind != BLANK:
            data[at] = cells[at]
    plane, mixture = np.array(data, np.float64), np.array(kinds, np.uint8)
    return Array(
        plane.reshape(shape), MIXED, Pool(items) if items else None, mixture.reshape(shape)
    )


def _is_pooled(kinds: NDArray[np.uint8]) -> Mask:
    return (kinds & 1).view(np.bool_)  # TEXT, ERROR and FUNCTION are the odd kinds


def combine(arrays: Sequence[Array], join: Callable[[list[Plane]], Plane]) -> Array:
    """Stack or choose among the cells of several arrays: `join` is applied to their planes."""
    kind, *others = {array.kind for array in arrays}
    uniform = kind != MIXED and not others
    if uniform and kind not in _POOLED:
        return Array(join([array.data for array in arrays]), kind)
    arrays, pool = share_pool(arrays)
    data = join([array.data for array in arrays])
    if uniform:
        return Array(data, kind, pool)
    return Array.of_planes(data, join([array.kinds for array in arrays]), pool)


def share_pool(arrays: Sequence[Array]) -> tuple[Sequence[Array], Pool | None]:
    """The same arrays, pointing into one pool."""
    pools = {array.pool for array in arrays if array.pool is not None}
    if len(pools) <= 1:
        return arrays, next(iter(pools), None)
    if sum([pool.size for pool in pools]) <= _FEW_CELLS and {a.kind for a in arrays} == {TEXT}:
        return _sharing_few_texts(arrays)
    arrays = [array.compact() for array in arrays]
    offsets: dict[Pool, int] = {}
    size = 0
    for array in arrays:
        if array.pool is not None and array.pool not in offsets:
            offsets[array.pool] = size
            size += array.pool.size
    fixed = all(pool.stored.dtype.kind == "U" for pool in offsets)
    parts = [pool.stored if fixed else pool.objects for pool in offsets]
    shared = Pool(np.concatenate(parts)) if parts else None

    def moved(array: Array) -> Array:
        if array.pool is None:
            return array
        offset = offsets[array.pool]
        shift = offset if array.mixture is None else _is_pooled(array.mixture) * offset
        return Array(array.data + shift, array.kind, shared, array.mixture)

    return [moved(array) for array in arrays], shared


def _sharing_few_texts(arrays: Sequence[Any]) -> tuple[Sequence[Array], Pool]:
    """Each text is pooled once, or the pool of a fold's state would grow with every step."""
    numbers: dict[str, int] = {}
    codes = [[numbers.setdefault(t, len(numbers)) for t in array.pool.texts()] for array in arrays]
    pool = Pool.of_texts([*numbers])
    return [Array(np.array(own).take(a.data), TEXT, pool) for a, own in zip(arrays, codes)], pool


def choose(mask: Mask, if_true: Array, if_false: Array) -> Array:
    """`np.where` for arrays."""
    return combine([if_true, if_false], lambda planes: np.where(mask, planes[0], planes[1]))


def fail_where(mask: Mask, result: Array | Plane, code: str, why: str = "") -> Array:
    """`result` with an error wherever `mask` holds."""
    array = result if isinstance(result, Array) else of_plane(result)
    if not np.count_nonzero(mask):
        return array
    return choose(mask, Array.of_scalar(ExcelError(code, why)), array)


def of_plane(plane: Plane) -> Array:
    """From NumPy numbers, booleans or strings, or from an object array of scalars."""
    letter = plane.dtype.kind
    if letter == "b":
        return Array(plane, LOGICAL)
    if letter == "U":
        return Array.of_texts(plane)
    if letter in "OT":
        return Array.of_cells(plane.ravel().tolist(), plane.shape)
    return Array(plane.astype(np.float64, copy=False))
