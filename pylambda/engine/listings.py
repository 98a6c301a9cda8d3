"""Writing calls on an array that a loop holds as a Python list: one that grows, slides or sorts.

Each rule does only the usual case. It gives None for arguments of another kind, and its code loses
the bet on any value for which the built-in would give an error.
"""

import ast
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from operator import indexOf, itemgetter
from typing import TYPE_CHECKING, Any, Final

from pylambda.engine import python_tree as py
from pylambda.engine.betting import Form
from pylambda.engine.forms import LONGEST_SCANNED, MOST_CELLS, Cells, Kinds, Listing, NotUnrollable
from pylambda.engine.steps import Step
from pylambda.functions.arrays.access import COLUMNS, ROWS
from pylambda.functions.arrays.slicing import taken_span
from pylambda.functions.lookup.lookups import position_of
from pylambda.functions.wildcards import has_wildcards
from pylambda.values.scalars import OMITTED

if TYPE_CHECKING:
    from pylambda.engine.unrolling import Unroller

_ONE: Final = py.literal(1.0)


def items_of(writer: "Unroller", listing: Listing, numbers: bool = False) -> ast.expr:
    """The list, for a step that goes through all of it. With `numbers`, bet that it holds those."""
    items = listing.items
    if listing.length is None:
        writer.lose_if(py.compare(_length(items), ast.Gt, py.literal(LONGEST_SCANNED)))
    if listing.appended:
        writer.check(listing.appended)
        items = writer.set(py.binary(items, ast.Add, py.listed(listing.appended)))
    if numbers and not listing.is_numeric:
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
    names = [writer.new_name(kind) for kind in listing.kinds * listing.length]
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
    return Listing(writer.set(py.listed(items)), axis, _kinds(writer, items, length), (), length)


def _kinds(writer: "Unroller", cells: list[ast.expr], lines: int) -> Kinds:
    types, breadth = [*map(writer.type_of, cells)], len(cells) // lines
    return tuple([_common(*types[place::breadth]) for place in range(breadth)])


def _common(*kinds: type | None) -> type | None:
    return kinds[0] if len(set(kinds)) == 1 else None


def _stack(axis: int, writer: "Unroller", step: Step, first: Form, *others: Form) -> Form:
    if all([type(form) is Listing and form.axis != axis for form in (first, *others)]):
        return _abreast(writer, [first, *others])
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
            kinds = _kinds(writer, more, length)
            tail = Listing(head.items, axis, kinds, (*head.appended, *more), length)
        if tail.breadth != head.breadth:
            return None
        total = head.length and tail.length and head.length + tail.length
        head = tail._replace(kinds=tuple(map(_common, head.kinds, tail.kinds)), length=total)
    return head


def _strand(writer: "Unroller", listing: Listing, place: int) -> Listing:
    """The cell at one place in each line."""
    items = items_of(writer, listing)
    if listing.breadth > 1:
        items = writer.set(py.item(items, writer.constant(slice(place, None, listing.breadth))))
    return Listing(items, listing.axis, (listing.kinds[place],), (), listing.length)


def _woven(*strands: list[Any]) -> list[Any]:
    """Raises ValueError if they differ in length."""
    items = strands[0] * len(strands)
    for place, strand in enumerate(strands):
        items[place :: len(strands)] = strand
    return items


def _abreast(writer: "Unroller", listings: list[Listing]) -> Listing:
    """With each line made of that line of all the listings."""
    strands = [_strand(writer, each, place) for each in listings for place in range(each.breadth)]
    if len(strands) == 1:
        return strands[0]
    items = writer.set(writer.invoke(_woven, *[strand.items for strand in strands]))
    return strands[0]._replace(items=items, kinds=tuple([strand.kinds[0] for strand in strands]))


def _across(writer: "Unroller", listing: Listing, start: int, count: int) -> Listing | None:
    """A part of each line."""
    if count < 1 or not 0 <= start <= listing.breadth - count:
        return None
    return _abreast(writer, [_strand(writer, listing, at) for at in range(start, start + count)])


def line_by_line(writer: "Unroller", work: Callable[..., ast.expr], forms: Sequence[Form]) -> Form:
    """`work` on each cell of some short listings of one shape, and on scalars."""
    listings = [form for form in forms if type(form) is Listing]
    first, *others = listings
    if not writer.short or Cells in map(type, forms):
        raise NotUnrollable
    if any([(each.axis, each.breadth) != (first.axis, first.breadth) for each in others]):
        raise NotUnrollable
    scalars = [None if type(form) is Listing else writer.whole(writer.cell(form)) for form in forms]
    strands = []
    for place in range(first.breadth):
        sources = [_strand(writer, each, place) for each in listings]
        names = [writer.new_name(source.kinds[0]) for source in sources]
        cells = map(py.name, names)
        results = writer.set(py.listed([]))
        with writer.nested() as block:
            result = writer.whole(work(*[each or next(cells) for each in scalars]))
            block.append(py.perform(py.method(results, "append", result)))
        lists = [source.items for source in sources]
        writer.lose_if(py.compare(_length(lists[0]), ast.Gt, py.literal(writer.short)))
        writer.block.append(
            py.for_each(names, writer.invoke(zip, *lists) if others else lists[0], block)
        )
        for each in lists:  # a bet that is lost in there leaves only that loop
            writer.lose_if(py.compare(_length(results), ast.NotEq, _length(each)))
        strands.append(sources[0]._replace(items=results, kinds=(writer.type_of(result),)))
    return _abreast(writer, strands)


def _length(items: ast.expr) -> ast.expr:
    return py.call(py.name("len"), items)


def _counts(writer: "Unroller", listing: Form, rows: Form, columns: Form) -> tuple[int, int] | None:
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


def _sliced(writer: "Unroller", items: ast.expr, start: int | None, stop: int | None) -> ast.expr:
    return writer.set(py.item(items, writer.constant(slice(start, stop))))


def _take(
    writer: "Unroller", step: Step, array: Form, rows: Form = None, columns: Form = None
) -> Form:
    if (counts := _counts(writer, array, rows, columns)) is None:
        return None
    along, across = counts
    if not along:
        return _across(writer, array, *taken_span(array.breadth, across or None))
    if abs(count := along * array.breadth) > LONGEST_SCANNED:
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
    if (counts := _counts(writer, array, rows, columns)) is None:
        return None
    if not counts[0]:
        return _across(writer, array, max(counts[1], 0), array.breadth - abs(counts[1]))
    if counts[1] or (array.length and array.length <= abs(counts[0])):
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
    if type(array) is Listing and array.axis != axis:
        at = writer.setting(numbers[0])
        if type(at) is not float or abs(at) < 1:
            return None
        return _across(writer, array, int(at) - 1 if at > 0 else array.breadth + int(at), 1)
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
    items, breadth = _at_hand(writer, listing), py.literal(listing.breadth)
    at = place.value if type(place) is ast.Constant else None
    kinds = listing.kinds[int(at) - 1 : int(at)] if type(at) is float else ()
    kind = _common(*kinds or listing.kinds)
    return writer.set(writer.invoke(_item_at, items, breadth, line, place), kind)


def _size(axis: int, writer: "Unroller", step: Step, array: Form) -> Form:
    if type(array) is Cells:
        return py.literal(float(array.plane.shape[axis]))
    if array.axis != axis:
        return py.literal(float(array.breadth))
    count = _length(_at_hand(writer, array))
    return writer.set(py.binary(count, ast.Div, py.literal(array.breadth)), float)


def _sorted(items: list[Any], breadth: int, place: int, descending: bool) -> list[Any]:
    """By the numbers at one place in each line. Python's sort is stable in both directions."""
    if breadth == 1:
        return sorted(items, reverse=descending)
    lines = sorted(zip(*[iter(items)] * breadth), key=itemgetter(place), reverse=descending)
    return [*chain.from_iterable(lines)]


def _sort(writer: "Unroller", step: Step, array: Form, *settings: Form) -> Form:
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
        items_of(writer, _strand(writer, listing, place), True)
    settings = tuple(map(py.literal, (listing.breadth, place, order == -1)))
    kinds = (*listing.kinds[:place], float, *listing.kinds[place + 1 :])
    items = writer.set(writer.invoke(_sorted, listing.items, *settings))
    return listing._replace(items=items, kinds=kinds)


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


def _found(step: Step, key: float | str, items: list[Any]) -> Any:
    try:
        if type(key) is str:
            return indexOf(map(str.lower, items), key.lower()) + 1.0
        return items.index(key) + 1.0
    except ValueError:
        return step.placed(position_of(-1))


def _match(
    modes: list[float], writer: "Unroller", step: Step, key: Form, array: Form, *given: Form
) -> Form:
    """`modes` are those that must be given, for the first exact match."""
    if [*map(writer.setting, given)] not in (modes, [0.0]):
        return None
    kind, listing = writer.type_of(key), as_listing(writer, array)
    if listing is None or kind not in (float, str) or listing.kinds != (kind,):
        return None
    if kind is str and modes:
        writer.lose_if(writer.invoke(has_wildcards, key))
    items = items_of(writer, listing)
    return writer.set(writer.invoke(_found, writer.constant(step), writer.whole(key), items))


def _last_not_above(items: list[float], key: float) -> float:
    if items != sorted(items) or key < items[0]:
        raise ValueError
    return float(bisect_right(items, key))


def _older_match(writer: "Unroller", step: Step, key: Form, array: Form, *given: Form) -> Form:
    if [*map(writer.setting, given)] not in ([], [1.0]):
        return _match([0.0], writer, step, key, array, *given)
    listing = as_listing(writer, array) if writer.type_of(key) is float else None
    if listing is None or listing.kinds != (float,):
        return None
    items = items_of(writer, listing)
    return writer.set(writer.invoke(_last_not_above, items, writer.whole(key)), float)


def _lookup(writer: "Unroller", step: Step, key: Form, array: Form, results: Form = None) -> Form:
    if type(array) is not Cells or type(results) is not Cells:
        return None
    if array.plane.shape != results.plane.shape or array.whole is not None:
        return None
    position = _older_match(writer, step, key, array)
    return position and _index(writer, step, results, position)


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
    "MATCH": _older_match,
    "LOOKUP": _lookup,
}
