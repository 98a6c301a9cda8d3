"""Writing calls of built-ins on a `Listing`.

Each rule does only the usual case. It gives None for arguments of another kind, and its code loses
the bet on any value for which the built-in would give an error.
"""

import ast
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, compress
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Final

from pylambda.engine import python_tree as py
from pylambda.engine.betting import Form
from pylambda.engine.forms import LONGEST_SCANNED, Cells, Listing, NotUnrollable
from pylambda.engine.listings import (
    abreast,
    as_cells,
    as_listing,
    at_hand,
    common_kind,
    copied,
    items_of,
    kinds_in_lines,
    length_of,
    part_across,
    strand_of,
    taken,
    undropped,
)
from pylambda.engine.steps import Step
from pylambda.functions.arrays.access import COLUMNS, ROWS
from pylambda.functions.arrays.slicing import taken_span
from pylambda.functions.statistics.order import large_of, small_of
from pylambda.values.scalars import OMITTED
from pylambda.values.scale import identity_of

if TYPE_CHECKING:
    from pylambda.engine.unrolling import Unroller

_ONE: Final = py.literal(1.0)


def _stack(axis: int, writer: Unroller, step: Step, first: Form, *others: Form) -> Form:
    if all([type(form) is Listing and form.axis != axis for form in (first, *others)]):
        return abreast(writer, [first, *others])
    head = as_listing(writer, first, axis)
    for form in others:
        if head is None or (type(form) is Listing and form.axis != axis):
            return None
        if type(form) is Listing:
            items = writer.set(py.binary(copied(writer, head), ast.Add, copied(writer, form)))
            tail = form._replace(items=items, appended=())
        else:
            cells = writer.cells(form)
            more, length = cells.along(axis), cells.plane.shape[axis]
            kinds = kinds_in_lines(writer, more, length)
            tail = Listing(head.items, axis, kinds, (*head.appended, *more), length)
        if tail.breadth != head.breadth:
            return None
        total = head.length and tail.length and head.length + tail.length
        head = tail._replace(kinds=tuple(map(common_kind, head.kinds, tail.kinds)), length=total)
    return head


def _counts(writer: Unroller, listing: Form, rows: Form, columns: Form) -> tuple[int, int] | None:
    """TAKE's or DROP's counts along the listing and across it, with 0 for one that is left out."""
    if type(listing) is not Listing:
        return None
    given: list[Any] = [
        OMITTED if form is None else writer.setting(form) for form in (rows, columns)
    ]
    if not all([each is OMITTED or (type(each) is float and abs(each) >= 1) for each in given]):
        return None
    along, across = [0 if each is OMITTED else int(each) for each in given]
    return (along, across) if listing.axis == ROWS else (across, along)


def _cut(
    writer: Unroller, cut: Callable[..., slice], array: Form, rows: Form, columns: Form
) -> Form:
    """TAKE or DROP of a number of lines that varies."""
    if type(array) is not Listing:
        return None
    along, across = (rows, columns) if array.axis == ROWS else (columns, rows)
    if along is None or across not in (None, writer.constant(OMITTED)):
        return None
    span = writer.invoke(cut, writer.whole(writer.number(along)), py.literal(array.breadth))
    writer.lose_if(py.negated(items := writer.set(py.item(copied(writer, array), span))))
    return array._replace(items=items, appended=(), length=None)


def _take(
    writer: Unroller, step: Step, array: Form, rows: Form = None, columns: Form = None
) -> Form:
    if (counts := _counts(writer, array, rows, columns)) is None:
        return _cut(writer, taken, array, rows, columns)
    along, across = counts
    if not along:
        return part_across(writer, array, *taken_span(array.breadth, across or None))
    if abs(along) * array.breadth > LONGEST_SCANNED:
        return None
    span = writer.constant(taken(along, array.breadth))
    length = min(abs(along), array.length or abs(along))
    items = writer.set(py.item(at_hand(writer, array), span))
    part = array._replace(items=items, appended=(), length=length)
    if not across:
        return part
    start, kept = taken_span(array.breadth, across)
    plane = as_cells(writer, part).plane
    return Cells(
        plane[:, start : start + kept] if array.axis == ROWS else plane[start : start + kept]
    )


def _drop(
    writer: Unroller, step: Step, array: Form, rows: Form = None, columns: Form = None
) -> Form:
    if (counts := _counts(writer, array, rows, columns)) is None:
        return _cut(writer, undropped, array, rows, columns)
    if not counts[0]:
        return part_across(writer, array, max(counts[1], 0), array.breadth - abs(counts[1]))
    if counts[1] or (array.length and array.length <= abs(counts[0])):
        return None
    span = writer.constant(undropped(counts[0], array.breadth))
    writer.lose_if(py.negated(items := writer.set(py.item(copied(writer, array), span))))
    return array._replace(
        items=items, appended=(), length=array.length and array.length - abs(counts[0])
    )


def _line_at(items: list[Any], breadth: int, number: float) -> list[Any]:
    """Counted from 1, or from -1 at the end. Past either end there is no whole line."""
    start = (int(number) - (number > 0)) * breadth
    return items[start : start + breadth or None] if abs(number) >= 1 else []


def _choose(axis: int, writer: Unroller, step: Step, array: Form, *numbers: Form) -> Form:
    if len(numbers) > 1 or writer.type_of(numbers[0]) not in (float, None):
        return None
    if type(array) is Listing and array.axis != axis:
        at = writer.setting(numbers[0])
        if type(at) is not float or abs(at) < 1:
            return None
        return part_across(writer, array, int(at) - 1 if at > 0 else array.breadth + int(at), 1)
    if (listing := as_listing(writer, array, axis)) is None:
        return None
    number = writer.whole(writer.number(numbers[0]))
    line = writer.invoke(_line_at, at_hand(writer, listing), py.literal(listing.breadth), number)
    return as_cells(writer, listing._replace(items=line, appended=(), length=1))


def _item_at(items: list[Any], breadth: int, line: float, place: float) -> Any:
    if line < 1 or not 1 <= place <= breadth:
        raise IndexError
    return items[(int(line) - 1) * breadth + int(place) - 1]


def index(writer: Unroller, step: Step, array: Form, *positions: Form) -> Form:
    if Cells in map(type, positions):
        return _gather(writer, step, array, positions)
    if len(positions) == 2 and type(array) in (Cells, Listing):
        for axis, (position, other) in ((ROWS, positions), (COLUMNS, positions[::-1])):
            is_fixed = type(other) is ast.Constant or other is writer.constant(OMITTED)
            if is_fixed and writer.setting(other) in (0.0, OMITTED):  # a whole line
                if type(array) is Listing and array.axis != axis and array.breadth > 1:
                    # Not for a single line, of which INDEX would give a scalar.
                    writer.lose_if(py.compare(_size(array.axis, writer, step, array), ast.Eq, _ONE))
                    is_forward = type(at := writer.setting(position)) is float and at > 0
                    return _choose(axis, writer, step, array, position) if is_forward else None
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
    items, breadth = at_hand(writer, listing), listing.breadth
    at = place.value if type(place) is ast.Constant else None
    kinds = listing.kinds[int(at) - 1 : int(at)] if type(at) is float and at >= 1 else ()
    kind = common_kind(*kinds or listing.kinds)
    if not kinds or type(at) is not float:
        return writer.set(writer.invoke(_item_at, items, py.literal(breadth), line, place), kind)
    if type(line) is ast.Constant and type(line.value) is float and line.value >= 1:
        index = py.literal((int(line.value) - 1) * breadth + int(at) - 1)
    else:
        writer.lose_if(py.compare(line, ast.Lt, _ONE))
        index = py.binary(writer.invoke(int, line), ast.Mult, py.literal(breadth))
        index = py.binary(index, ast.Add, py.literal(int(at) - 1 - breadth))
    return writer.set(py.item(items, index), kind)


def _gather(writer: Unroller, step: Step, array: Form, positions: Sequence[Form]) -> Form:
    if (listing := as_listing(writer, array)) is None or Listing in map(type, positions):
        return None
    listing = listing._replace(items=at_hand(writer, listing), appended=())

    def cell_at(*position: ast.expr) -> ast.expr:
        if type(cell := index(writer, step, listing, *position)) is not ast.Name:
            raise NotUnrollable
        return cell

    return writer.cell_by_cell(cell_at, positions)


def _size(axis: int, writer: Unroller, step: Step, array: Form) -> Form:
    if type(array) is Cells:
        return py.literal(float(array.plane.shape[axis]))
    if array.axis != axis:
        return py.literal(float(array.breadth))
    count = length_of(at_hand(writer, array))
    return writer.set(py.binary(count, ast.Div, py.literal(array.breadth)), float)


def _sorted(items: list[Any], breadth: int, place: int, descending: bool) -> list[Any]:
    """By the numbers at one place in each line. Python's sort is stable in both directions."""
    if breadth == 1:
        return sorted(items, reverse=descending)
    lines = sorted(zip(*[iter(items)] * breadth), key=itemgetter(place), reverse=descending)
    return [*chain.from_iterable(lines)]


def _sort(writer: Unroller, step: Step, array: Form, *settings: Form) -> Form:
    given: list[Any] = [*map(writer.setting, settings), *[OMITTED] * 3]
    index, order, by_column = given[:3]
    if order not in (OMITTED, 1, -1) or by_column not in (OMITTED, 0, 1):
        return None
    listing = as_listing(writer, array, COLUMNS if by_column == 1 else ROWS)
    if listing is None or index not in (OMITTED, *range(1, listing.breadth + 1)):
        return None
    place = 0 if index is OMITTED else int(index) - 1
    if listing.kinds[place] not in (float, None):
        return None
    listing = listing._replace(items=items_of(writer, listing), appended=())
    if listing.kinds[place] is None:
        items_of(writer, strand_of(writer, listing, place), True)
    settings = tuple(map(py.literal, (listing.breadth, place, order == -1)))
    kinds = (*listing.kinds[:place], float, *listing.kinds[place + 1 :])
    items = writer.set(writer.invoke(_sorted, listing.items, *settings))
    return listing._replace(items=items, kinds=kinds)


def _truth(test: Callable[..., bool], writer: Unroller, step: Step, *forms: Form) -> Form:
    if len(forms) > 1 or type(forms[0]) is not Listing or {*forms[0].kinds} != {bool}:
        return None
    return writer.set(writer.invoke(test, items_of(writer, forms[0])), bool)


def _kept(items: list[Any], breadth: int, flags: list[Any]) -> list[Any]:
    if len(items) != breadth * len(flags):
        raise ValueError
    return [*compress(items, flags if breadth == 1 else [f for f in flags for _ in range(breadth)])]


def _filter(writer: Unroller, step: Step, array: Form, include: Form, *if_empty: Form) -> Form:
    flags = as_listing(writer, include)
    if flags is None or flags.kinds not in ((bool,), (float,)) or flags.length == 1:
        return None
    if (listing := as_listing(writer, array, flags.axis)) is None:
        return None
    lists = items_of(writer, listing), py.literal(listing.breadth), items_of(writer, flags)
    writer.lose_if(py.negated(items := writer.set(writer.invoke(_kept, *lists))))
    return listing._replace(items=items, appended=(), length=None)


def _firsts(items: list[Any]) -> list[Any]:
    firsts: dict[object, Any] = {}
    for item in items:
        firsts.setdefault(identity_of(item), item)
    return [*firsts.values()]


def _unique(writer: Unroller, step: Step, array: Form, *settings: Form) -> Form:
    listing = None if settings else as_listing(writer, array, ROWS)
    if listing is None or listing.breadth > 1:
        return None
    items = writer.set(writer.invoke(_firsts, items_of(writer, listing)))
    return listing._replace(items=items, appended=(), length=None)


def _kth(at: Callable[..., Any], writer: Unroller, step: Step, array: Form, k: Form) -> Form:
    if (listing := as_listing(writer, array)) is None or type(k) is Listing:
        return None
    ordered = writer.set(writer.invoke(sorted, items_of(writer, listing, True)))

    def pick(rank: ast.expr) -> ast.expr:
        found = writer.set(writer.invoke(at, ordered, writer.whole(writer.number(rank))))
        return writer.insist(found, float)

    return Cells.of([*map(pick, k.along())], k.plane.shape) if type(k) is Cells else pick(k)


def _split(writer: Unroller, step: Step, text: Form, *delimiters: Form) -> Form:
    *skipped, delimiter = map(writer.setting, delimiters)
    if skipped not in ([], [OMITTED]) or type(delimiter) is not str or not delimiter:
        return None
    if writer.type_of(text) is not str:
        return None
    writer.lose_if(py.negated(text))
    writer.short = writer.short or LONGEST_SCANNED
    items = writer.set(py.method(text, "split", writer.constant(delimiter)))
    return Listing(items, ROWS if skipped else COLUMNS, (str,))


def _join(writer: Unroller, step: Any, *forms: Form) -> Form:
    """TEXTJOIN and CONCAT take the cells of one last array as they would so many arguments."""
    *others, array = forms
    if len(others) < 2 * (step.builtin.name == "TEXTJOIN") or {Cells, Listing} & {
        *map(type, others)
    }:
        return None
    listing = as_listing(writer, array, ROWS if type(array) is Cells else None)
    if listing is None or (listing.axis != ROWS and listing.breadth > 1):
        return None
    cells = py.starred(items_of(writer, listing))
    joined = writer.invoke(step.builtin.quick, *map(writer.whole, others), cells)
    return writer.insist(writer.set(joined), str)


# Each takes the writer, the call, and the forms of its arguments.
RULES: Final[dict[str, Callable[..., Form]]] = {
    "VSTACK": partial(_stack, ROWS),
    "HSTACK": partial(_stack, COLUMNS),
    "TAKE": _take,
    "DROP": _drop,
    "CHOOSEROWS": partial(_choose, ROWS),
    "CHOOSECOLS": partial(_choose, COLUMNS),
    "INDEX": index,
    "ROWS": partial(_size, ROWS),
    "COLUMNS": partial(_size, COLUMNS),
    "SORT": _sort,
    "FILTER": _filter,
    "UNIQUE": _unique,
    "AND": partial(_truth, all),
    "OR": partial(_truth, any),
    "SMALL": partial(_kth, small_of),
    "LARGE": partial(_kth, large_of),
    "TEXTSPLIT": _split,
    "TEXTJOIN": _join,
    "CONCAT": _join,
}
