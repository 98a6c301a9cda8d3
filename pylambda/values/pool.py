"""The text, errors and functions that an array's cells point to."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_WIDEST_FIXED = 64


class Pool:
    """Arrays cut from one another share a pool, so what is learned about its text is kept.

    Items may repeat, and an array need not use them all.
    """

    __slots__ = ("_cache", "_fixed", "_objects", "placed", "size")

    def __init__(self, items: NDArray[Any] | Sequence[object]) -> None:
        """`items` is a list, or a flat NumPy array of objects or of fixed-width strings."""
        if not isinstance(items, np.ndarray):
            items = np.fromiter(items, object, len(items))
        self._fixed = items if items.dtype.kind == "U" else None
        self._objects = items if self._fixed is None else None
        self._cache: dict[object, Any] = {}
        self.size = len(items)
        self.placed = False  # whether its errors know where they began

    @staticmethod
    def of_texts(texts: list[str]) -> Pool:
        """From a list that holds only text, which then need not be checked again."""
        return Pool(texts).knowing(_texts, texts)

    @property
    def objects(self) -> NDArray[np.object_]:
        if self._objects is None:
            assert self._fixed is not None
            self._objects = self._fixed.astype(object)
        return self._objects

    @property
    def stored(self) -> NDArray[Any]:
        """The items as they are held, which is the cheapest form to copy from."""
        return self.objects if self._fixed is None else self._fixed

    def item(self, code: int) -> Any:
        return (self.stored if self._objects is None else self._objects).item(code)

    def take(self, codes: NDArray[np.intp]) -> Pool:
        return Pool(self.stored.take(codes))

    def texts(self) -> list[str]:
        """Every item, with "" for what is not text."""
        return self.cached(_texts)

    def as_row(self) -> NDArray[Any]:
        """`texts()` as a plane of one row."""
        if self._fixed is not None:
            return self._fixed[None]
        return np.fromiter(self.texts(), object, self.size)[None]

    def fixed_width(self) -> NDArray[np.str_] | None:
        """`texts()` for `np.strings`, or None where that would waste memory or lose a NUL."""
        return self.cached(_fixed_width) if self._fixed is None else self._fixed

    def cached[T](self, derive: Callable[[Pool], T]) -> T:
        """`derive(self)`, computed once."""
        if derive not in self._cache:
            self._cache[derive] = derive(self)
        result: T = self._cache[derive]
        return result

    def knowing[T](self, derive: Callable[[Pool], T | None], result: T) -> Pool:
        """This pool, which is told what `derive` gives by a maker that has it at hand."""
        self._cache[derive] = result
        return self


def _texts(pool: Pool) -> list[str]:
    items: list[Any] = pool.stored.tolist()
    if pool.stored.dtype.kind == "U" or set(map(type, items)) == {str}:
        return items
    return [item if type(item) is str else "" for item in items]


def _fixed_width(pool: Pool) -> NDArray[np.str_] | None:
    texts = pool.texts()
    width = max(map(len, texts), default=1)
    if width > _WIDEST_FIXED or "\0" in "".join(texts):
        return None
    return np.array(texts, dtype=f"U{max(width, 1)}")
