"""Single values. A number is a `float`, never an `int`, and a blank is `None`."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Final

from pylambda.values.errors import ExcelError

if TYPE_CHECKING:
    from pylambda.values.arrays import Array, Shape
    from pylambda.values.batches import Trail, Value


class Omitted:
    """An argument that was left out. Everything but ISOMITTED and defaults takes it as blank."""

    __slots__ = ()

    def __repr__(self) -> str:
        return "OMITTED"

    def __reduce__(self) -> str:
        return "OMITTED"  # there is only one


OMITTED: Final = Omitted()


class Function:
    """A LAMBDA, or a built-in used as a value."""

    __slots__ = ()

    captured: Sequence[Value] = ()  # the values that it uses from around it

    @property
    def name(self) -> str:
        return "LAMBDA"

    @property
    def definition(self) -> object:
        """What all closures made from one LAMBDA have in common."""
        return self

    @property
    def lanes(self) -> tuple[int, ...]:
        """The batch axes of the values that it has captured."""
        return ()

    def accepts(self, count: int) -> bool:
        """Whether it can be called with this many arguments."""
        raise NotImplementedError

    def call(self, arguments: list[Value], depth: int | None = None) -> Value:
        """Call it. The loops say how many LAMBDA calls deep they are; others need not."""
        raise NotImplementedError

    def branches_out(self) -> bool:
        """Whether a recursion goes through it, so that a batch of few lanes soon has many."""
        return False

    def folds_at_once(self, count: int, outer: Shape) -> bool:
        """Whether `fold` beats a call for each element, within loops that have `outer` lanes."""
        return False

    def fold(
        self, state: Value, elements: Array, outer: Shape, states: Trail | None, depth: int
    ) -> Value:
        """As REDUCE, over the first batch axis of `elements`; as SCAN, noting `states`."""
        raise NotImplementedError

    def recaptured(self, change: Callable[[Value], Value]) -> Function:
        """The same function with each captured value changed."""
        return self


type Scalar = float | str | bool | ExcelError | Function | None

ORDINARY: Final = (float, str, bool)  # the types of scalar that are no blank, error or function

# The kinds of cell, in the order in which they sort.
NUMBER: Final = 0
TEXT: Final = 1
LOGICAL: Final = 2
ERROR: Final = 3
BLANK: Final = 4
FUNCTION: Final = 5

KIND_OF_TYPE: Final[dict[type, int]] = {
    float: NUMBER,
    str: TEXT,
    bool: LOGICAL,
    ExcelError: ERROR,
    type(None): BLANK,
    Omitted: BLANK,
}
TYPE_OF_KIND: Final[dict[int, type]] = {KIND_OF_TYPE[each]: each for each in ORDINARY}


def kind_of(value: object) -> int:
    return KIND_OF_TYPE.get(type(value), FUNCTION)


def describe(value: object) -> str:
    """A value in a few words, for the reason of an error."""
    if isinstance(value, str):
        return f'the text "{value if len(value) <= 30 else value[:27] + "..."}"'
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"the number {value:.15g}"
    if isinstance(value, Function):
        return "a function"
    return "a blank" if kind_of(value) == BLANK else str(value)
