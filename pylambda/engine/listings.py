"""Writing calls on an array that a loop holds as a Python list: one that grows, slides or sorts.

Each rule does only the usual case. It gives None for arguments of another kind, and its code loses
the bet on any value for which the built-in would give an error.
"""

import ast
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Final

from pylambda.engine import python_tree as py
from pylambda.engine.betting import Form
from pylambda.engine.forms import MOST_CELLS, Cells, Listing, NotUnrollable
from pylambda.engine.steps import Step
from pylambda.functions.arrays.access import COLUMNS, ROWS
from pylambda.functions.arrays.slicing import taken_span
from pylambda.functions.lookup.lookups import position_of
from pylambda.values.scalars import OMITTED

if TYPE_CHECKING:
    from pylambda.engine.unrolling import Unroller

_LONGEST: Final = 400  # cells; NumPy is the quicker at going through more
_ONE: Final = py.literal(1.0)


def items_of(writer: "Unroller", listing: Listing, numbers: bool = False) -> ast.expr:
    """The list, for a step that goes through all of it. With `numbers`, bet that it holds those."""
    items = listing.items
    if listing.length is None:
        writer.lose_if(py.compare(py.call(py.name("len"), items), ast.Gt, py.literal(_LONGEST)))
    if listing.appended:
        writer.check(listing.appended)
        items = writer.set(py.binary(items, ast.Add, py.listed(listing.appended)))
    if numbers and listing.kind is not float:
        writer.lose_if(writer.invoke(_has_others, items))
    return items


def _has_others(items: list[Any]) -> bool:
    return {*map(type, items)} != {float}


def _at_hand(writer: "Unroller", listing: Listing) -> ast.expr:
    """The list, for a step that reads only a little of it."""
    return items_of(writer, listing) if listing.appended else listing.items


def as_cells(writer: "Unroller", listing: Listing) -> Cells:
    """Bet that it is as long as it should be."""
    if listing.length is None or listing.length * listing.breadth > MOST_CELLS:
        raise NotUnrollable
    names = [writer.new_name(listing.kind) for _ in range(listing.length * listing.breadth)]
    writer.block.append(py.assign(names, _at_hand(writer, listing)))
    lines = Cells.of([py.name(name) for name in names], (listing.length, listing.breadth))
    return lines if listing.axis == ROWS else Cells(lines.plane.T)


def as_listing(writer: "Unroller", form: Form, axis: int | None = None) -> Listing | None:
    """Along `axis` or, without one, along whichever suits. None if it is not to be had."""
    if type(form) is Listing:
        return form if axis in (None, form.axis) else None
    if type(form) is not Cells and axis is None:
        return None
    cells = writer.cells(form)
    axis = axis or (COLUMNS if len(cells.plane) == 1 else ROWS)
    writer.check(items := cells.along(axis))
    length = cells.plane.shape[axis]
    kind = _common([writer.type_of(item) for item in items])
    return Listing(writer.set(py.listed(items)), axis, len(items) // length, kind, (), length)


def _common(kinds: list[type | None]) -> type | None:
    return kinds[0] if len(set(kinds)) == 1 else None


def _stack(axis: int, writer: "Unroller", step: Step, first: Form, *others: Form) -> Form:
    head = as_listing(writer, first, axis)
    for form in others:
        if head is None or (type(form) is Listing and form.axis != axis):
            return None
        if type(form) is Listing:
            items = writer.set(py.binary(items_of(writer, head), ast.Add, items_of(writer, form)))
            tail = form._replace(items=items, appended=())
        else:
            cells = writer.cells(form)
            more, length = cells.along(axis), cells.plane.shape[axis]
            kind, appended = _common([*map(writer.type_of, more)]), (*head.appended, *more)
            tail = Listing(head.items, axis, len(more) // length, kind, appended, length)
        if tail.breadth != head.breadth:
            return None
        total = head.length and tail.length and head.length + tail.length
        head = tail._replace(kind=_common([head.kind, tail.kind]), length=total)
    return head


def _counts(writer: "Unroller", listing: Form, rows: Form, columns: Form) -> tuple[int, int] | None:
    """TAKE's or DROP's count along the listing, which is not 0, and that across it or else 0."""
    if type(listing) is not Listing:
        return None
    given: list[Any] = [
        OMITTED if form is None else writer.setting(form) for form in (rows, columns)
    ]
    if not all([each is OMITTED or (type(each) is float and abs(each) >= 1) for each in given]):
        return None
    along, across = [0 if each is OMITTED else int(each) for each in given]
    along, across = (along, across) if listing.axis == ROWS else (across, along)
    return (along, across) if along else None


def _sliced(writer: "Unroller", items: ast.expr, start: int | None, stop: int | None) -> ast.expr:
    return writer.set(py.item(items, writer.constant(slice(start, stop))))


def _take(
    writer: "Unroller", step: Step, array: Form, rows: Form = None, columns: Form = None
) -> Form:
    if (counts := _counts(writer, array, rows, columns)) is None:
        return None
    along, across = counts
    if abs(count := along * array.breadth) > _LONGEST:
        return None
    items = _sliced(
        writer, _at_hand(writer, array), *((None, count) if count > 0 else (count, None))
    )
    length = min(abs(along), array.length or abs(along))
    taken = array._replace(items=items, appended=(), length=length)
    if not across:
        return taken
    start, kept = taken_span(array.breadth, across)
    plane = as_cells(writer, taken).plane
    return Cells(
        plane[:, start : start + kept] if array.axis == ROWS else plane[start : start + kept]
    )


def _drop(
    writer: "Unroller", step: Step, array: Form, rows: Form = None, columns: Form = None
) -> Form:
    counts = _counts(writer, array, rows, columns)
    if counts is None or counts[1] or (array.length and array.length <= abs(counts[0])):
        return None
    count = counts[0] * array.breadth
    items = _sliced(
        writer, items_of(writer, array), *((count, None) if count > 0 else (None, count))
    )
    writer.lose_if(py.negated(items))
    return array._replace(
        items=items, appended=(), length=array.length and array.length - abs(counts[0])
    )


def _line_at(items: list[Any], breadth: int, number: float) -> list[Any]:
    """Counted from 1, or from -1 at the end. Past either end there is no whole line."""
    start = (int(number) - (number > 0)) * breadth
    return items[start : start + breadth or None] if abs(number) >= 1 else []


def _choose(axis: int, writer: "Unroller", step: Step, array: Form, *numbers: Form) -> Form:
    if len(numbers) > 1 or writer.type_of(numbers[0]) not in (float, None):
        return None
    if (listing := as_listing(writer, array, axis)) is None:
        return None
    number = writer.whole(writer.number(numbers[0]))
    line = writer.invoke(_line_at, _at_hand(writer, listing), py.literal(listing.breadth), number)
    return as_cells(writer, listing._replace(items=line, appended=(), length=1))


def _item_at(items: list[Any], breadth: int, line: float, place: float) -> Any:
    if line < 1 or not 1 <= place <= breadth:
        raise IndexError
    return items[(int(line) - 1) * breadth + int(place) - 1]


def _index(writer: "Unroller", step: Step, array: Form, *positions: Form) -> Form:
    if len(positions) == 2 and type(array) in (Cells, Listing):
        for axis, (position, other) in ((ROWS, positions), (COLUMNS, positions[::-1])):
            is_fixed = type(other) is ast.Constant or other is writer.constant(OMITTED)
            if is_fixed and writer.setting(other) in (0.0, OMITTED):  # a whole line
                if (listing := as_listing(writer, array, axis)) is None or listing.breadth == 1:
                    return None
                number = writer.whole(writer.number(position))
                writer.lose_if(py.compare(number, ast.Lt, _ONE))
                return _choose(axis, writer, step, listing, number)
    listing = as_listing(writer, array)
    if listing is None or len(positions) > 2 or (len(positions) == 1 and listing.breadth > 1):
        return None
    writer.check(numbers := [writer.number(position) for position in positions])
    line, place = [*numbers[:: 1 if listing.axis == ROWS else -1], _ONE][:2]
    items, breadth = _at_hand(writer, listing), py.literal(listing.breadth)
    return writer.set(writer.invoke(_item_at, items, breadth, line, place), listing.kind)


def _size(axis: int, writer: "Unroller", step: Step, array: Form) -> Form:
    if type(array) is Cells:
        return py.literal(float(array.plane.shape[axis]))
    if array.axis != axis:
        return py.literal(float(array.breadth))
    count = py.call(py.name("len"), _at_hand(writer, array))
    return writer.set(py.binary(count, ast.Div, py.literal(array.breadth)), float)


def _sorted(items: list[float], descending: bool) -> list[float]:
    return sorted(items, reverse=descending)


def _sort(writer: "Unroller", step: Step, array: Form, *settings: Form) -> Form:
    index, order, by_column = [*map(writer.setting, settings), *[OMITTED] * 3][:3]
    if (
        index not in (OMITTED, 1)
        or order not in (OMITTED, 1, -1)
        or by_column not in (OMITTED, 0, 1)
    ):
        return None
    listing = as_listing(writer, array, COLUMNS if by_column == 1 else ROWS)
    if listing is None or listing.breadth > 1:
        return None
    items = writer.invoke(_sorted, items_of(writer, listing, True), py.literal(order == -1))
    return listing._replace(items=writer.set(items), appended=(), kind=float)


def _small_at(ordered: list[float], k: float) -> float:
    if not 1 <= k <= len(ordered):
        raise IndexError
    return ordered[int(k - 1)]


def _large_at(ordered: list[float], k: float) -> float:
    if not 1 <= k <= len(ordered):
        raise IndexError
    return ordered[int(len(ordered) - k)]


def _kth(at: Callable[..., float], writer: "Unroller", step: Step, array: Form, k: Form) -> Form:
    if (listing := as_listing(writer, array)) is None or type(k) is Listing:
        return None
    ordered = writer.set(writer.invoke(sorted, items_of(writer, listing, True)))

    def pick(rank: ast.expr) -> ast.expr:
        return writer.set(writer.invoke(at, ordered, writer.whole(writer.number(rank))), float)

    return Cells.of([*map(pick, k.along())], k.plane.shape) if type(k) is Cells else pick(k)


def _found(step: Step, key: float, items: list[float]) -> Any:
    try:
        return items.index(key) + 1.0
    except ValueError:
        return step.placed(position_of(-1))


def _match(
    modes: list[float], writer: "Unroller", step: Step, key: Form, array: Form, *given: Form
) -> Form:
    """`modes` are those that must be given, for the first exact match of a number."""
    if writer.type_of(key) is not float or [*map(writer.setting, given)] not in (modes, [0.0]):
        return None
    if (
        (listing := as_listing(writer, array)) is None
        or listing.breadth > 1
        or listing.kind is not float
    ):
        return None
    items = items_of(writer, listing)
    return writer.set(writer.invoke(_found, writer.constant(step), writer.whole(key), items))


# Each takes the writer, the call, and the forms of its arguments.
RULES: Final[dict[str, Callable[..., Form]]] = {
    "VSTACK": partial(_stack, ROWS),
    "HSTACK": partial(_stack, COLUMNS),
    "TAKE": _take,
    "DROP": _drop,
    "CHOOSEROWS": partial(_choose, ROWS),
    "CHOOSECOLS": partial(_choose, COLUMNS),
    "INDEX": _index,
    "ROWS": partial(_size, ROWS),
    "COLUMNS": partial(_size, COLUMNS),
    "SORT": _sort,
    "SMALL": partial(_kth, _small_at),
    "LARGE": partial(_kth, _large_at),
    "XMATCH": partial(_match, []),
    "MATCH": partial(_match, [0.0]),
}
