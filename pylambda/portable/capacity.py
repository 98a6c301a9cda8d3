"""How much room a result is given to grow, and how many cells that may cost."""

from math import ceil
from numbers import Integral
from typing import Final, NamedTuple

from pylambda.exceptions import PylambdaError

MOST_CELLS: Final = 1_000_000
READS_PER_CELL: Final = 4_000  # a formula that reads so many cells counts as one more
SHARED_CELLS: Final = 130_000  # what the results of a workbook may spend on extra headroom
SLOW_BLOCKS: Final = 1_000  # a result with so many is not lowered again for more headroom
_LIKE_DATA: Final = 50  # so many are rows of data, whose share a user may well double
MOST_STEPS: Final = 400_000  # pieces of formula that are visited for one result


class Headroom(NamedTuple):
    """Each result gets the most generous of these whose calculation fits in `cells`."""

    cells: int
    factor: float
    extra_rows: int
    extra_steps: int
    slack: float  # a size that cannot exceed this many times its room gets all that it could need
    # Whether arrays that are combined are taken to be sound and of one size, and full ranges to
    # stay full. That is then checked
    # like a capacity, and spares the cells that Excel's rules for the other cases would cost.
    assumes: bool = False

    def rows(self, today: int, most: float, least: int) -> int:
        factor = max(self.factor, 2.5) if today >= _LIKE_DATA else self.factor
        room = max(ceil(today * factor) + self.extra_rows, least)
        ample = today * self.factor if self.assumes else room
        return int(most) if most <= max(ample * self.slack, room) else room

    def steps(self, today: int, least: int) -> int:
        return max(ceil(today * self.factor) + self.extra_steps, least)


HEADROOMS: Final = (
    Headroom(10_000, 4, 200, 200, 100),
    Headroom(14_000, 3, 100, 120, 20),
    Headroom(16_000, 3, 30, 50, 5),
    Headroom(120_000, 2.5, 6, 12, 3, assumes=True),
    Headroom(MOST_CELLS, 1.5, 3, 5, 2.5, assumes=True),
)


# A formula that is filled down pays for its headroom in every row.
FILLED: Final = Headroom(10_000, 2.5, 12, 12, 5)
FEW_FILLED: Final = 10


class Wishes(NamedTuple):
    """The least that the user wants: rows or columns for what grows, and steps of recursion."""

    capacity: int = 0
    iterations: int = 0

    @classmethod
    def checked(cls, capacity: object, iterations: object) -> Wishes:
        numbers = []
        for name, value in (("capacity", capacity), ("iterations", iterations)):
            if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < 0:
                raise PylambdaError(f"{name} must be a whole number, 0 or more, not {value!r}")
            numbers.append(int(value))
        return cls(*numbers)
