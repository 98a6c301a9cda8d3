"""Binary, octal and hexadecimal numbers of ten digits, negative ones in two's complement."""

from collections.abc import Callable
from contextlib import suppress
from itertools import permutations
from typing import Annotated, Any, Final, NamedTuple

import numpy as np

from pylambda.functions.closed_forms import refuse_empty, toolpak
from pylambda.functions.kinds import Cells, Num, Nums, StrictNum, Texts, each, no_logical
from pylambda.functions.maths.digits import read, spelled
from pylambda.functions.registry import builtin, unlisted
from pylambda.functions.text.forms import FEW_CELLS, Declined
from pylambda.values.arrays import Array, Floats
from pylambda.values.batches import Value
from pylambda.values.coercion import to_text
from pylambda.values.errors import NUM, VALUE, Fault
from pylambda.values.scalars import NUMBER, TEXT, Scalar, describe

_WIDTH: Final = 10


def strict_text(value: Scalar) -> str:
    """As the ToolPak takes text: a number is spelled out, but a logical is refused."""
    if type(value) is bool:
        raise Fault(VALUE, f"{describe(value)} is not a number or text")
    return to_text(value)


def _text_or_number(value: Scalar) -> Scalar:
    return value if type(value) is str else no_logical(value)


# Text that is no number is refused only once the places have been checked.
_Decimal = Annotated[Scalar, each("number", _text_or_number, refuses_ranges=True)]
StrictText = Annotated[str, each("text", strict_text, refuses_ranges=True)]


def _check_places(places: float | None, fewest: int = 1) -> None:
    if places is not None and not fewest <= places < _WIDTH + 1:
        raise Fault(NUM, "the places are too few for the number, or more than ten")


class Base(NamedTuple):
    name: str
    radix: int
    format: str
    digits: str

    def read(self, text: str) -> int:
        if len(text) > _WIDTH or text.strip(self.digits):
            raise Fault(NUM, f"{describe(text)} is not up to ten digits in base {self.radix}")
        number, size = int(text or "0", self.radix), self.radix**_WIDTH
        return number - size if 2 * number >= size else number

    def write(self, number: int, places: float | None) -> str:
        size = self.radix**_WIDTH
        if not -size <= 2 * number < size:
            raise Fault(NUM, f"the number does not fit ten digits in base {self.radix}")
        text = format(number % size, self.format)
        if places is None:
            return text
        _check_places(places, 1 if number < 0 else len(text))
        return text.zfill(int(places))


_BASES: Final = (
    Base("BIN", 2, "b", "01"),
    Base("OCT", 8, "o", "01234567"),
    Base("HEX", 16, "X", "0123456789ABCDEFabcdef"),
)


def _declared[Body: Callable[..., Any]](
    name: str, on_arrays: Callable[..., Any], exact: tuple[type, ...]
) -> Callable[[Body], Body]:
    """A ToolPak function of one required argument, with a form for an array of usual ones."""

    def shortcut(arguments: list[Value]) -> Value | None:
        first, *others = arguments
        if (
            type(first) is Array
            and (first.scalar or not first.origin)
            and first.data.size > FEW_CELLS
            and first.kind in (NUMBER, TEXT)
            and all(type(each) is float for each in others)
        ):
            with suppress(Declined):
                return unlisted(on_arrays).call(arguments)
        return refuse_empty([first])

    return builtin(name, empty_is_default=True, exact=exact, shortcut=shortcut)


def _declare_decimal(base: Base) -> None:
    size = base.radix**_WIDTH

    def to_decimals(number: Texts) -> Floats:
        numbers = read(number, base.radix, _WIDTH)
        return np.where(2 * numbers >= size, numbers - size, numbers)

    def from_decimals(number: Nums, places: Num | None = None) -> Cells:
        if (places is not None and not 1 <= places <= _WIDTH) or 2 * number.max() >= size:
            raise Declined
        return spelled(number, base.radix, places or 1, places or _WIDTH)

    @_declared(f"{base.name}2DEC", to_decimals, (str,))
    def to_decimal(number: StrictText) -> float:
        return float(base.read(number))

    @_declared(f"DEC2{base.name}", from_decimals, (float, float))
    def from_decimal(number: _Decimal, places: StrictNum | None = None) -> str:
        _check_places(places)
        return base.write(int(no_logical(number)), places)


def _declare_between(source: Base, target: Base) -> None:
    @toolpak(f"{source.name}2{target.name}")
    def body(number: StrictText, places: StrictNum | None = None) -> str:
        return target.write(source.read(number), places)


for _base in _BASES:
    _declare_decimal(_base)
for _pair in permutations(_BASES, 2):
    _declare_between(*_pair)
