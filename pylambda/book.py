"""The public workbook: a model that can be opened from a file and saved to one."""

import gc
from collections import defaultdict
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Self

from pylambda.engine.running import running
from pylambda.workbook import Model
from pylambda.xlsx.look import Look, date_formats
lazy from pylambda.portable import Wishes, lower
lazy from pylambda.xlsx.package import Package
lazy from pylambda.xlsx.patching import patch
lazy from pylambda.xlsx.reading import load
lazy from pylambda.xlsx.saving import save

if TYPE_CHECKING:
    from pylambda.xlsx.package import File
    from pylambda.xlsx.reading import Original


class Workbook(Model):
    """Sheets, formulas and names that compute as Excel's do. A new one has one empty sheet."""

    _original: Original | None = None

    @classmethod
    def open(cls, file: File, *, time_limit: float | None = None) -> Self:
        """Read an .xlsx or .xlsm file, given as a path or a binary file object."""
        book = cls(sheets=(), time_limit=time_limit)
        with running():
            book._original = load(Package.open(file), book)
            if gc.isenabled():
                gc.collect(1)  # or two later collections would each go through all that was read
        return book

    @cached_property
    def _looks(self) -> dict[str, Look]:
        return defaultdict(Look)

    def set_value(self, address: str, value: object) -> None:
        """Write a value, or a table from this cell on. A single value fills a range; None clears.

        Dates and times are saved with a format that shows them as such.
        """
        super().set_value(address, value)
        if formats := date_formats(value):
            name, area = self._addresses.locate(address)
            if not (hasattr(value, "__len__") or area.is_cell):
                formats = dict.fromkeys(product(*map(range, area.shape)), formats[0, 0])  # type: ignore[arg-type]
            look = self._looks[self.worksheet(name).name]
            for (row, column), number_format in formats.items():
                look.show(area.top + row, area.left + column, number_format)

    def copy(self) -> Self:
        """An independent workbook with the same contents, charts and styles included."""
        book = type(self)(sheets=(), time_limit=self.time_limit)
        book._original = load(patch(self, self._original, self._looks), book)
        book._original.opened = self._original and self._original.opened
        return book

    def save(
        self, file: File, *, portable: bool = False, capacity: int = 0, iterations: int = 0
    ) -> None:
        """Write names, formulas and computed values, and leave all else as it was opened.

        With `portable`, the file has classic formulas only, which LibreOffice can compute. Arrays
        that can grow then have room for at least `capacity` rows, and recursion for `iterations`.
        """
        if portable:
            wishes = Wishes.checked(capacity, iterations)
            target = self.copy()
            looks = lower(self, target, wishes)
            save(target, target._original, looks, file, level=8)
        else:
            save(self, self._original, self._looks, file)
