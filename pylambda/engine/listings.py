"""Working with an array that a loop holds as a Python list: one that grows, slides or sorts."""

import ast
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from pylambda.engine import python_tree as py
from pylambda.engine.betting import Form
from pylambda.engine.forms import (
    LONGEST_COPIED,
    LONGEST_SCANNED,
    MOST_CELLS,
    Cells,
    Kinds,
    Listing,
    NotUnrollable,
)
from pylambda.functions.arrays.access import COLUMNS, ROWS

if TYPE_CHECKING:
    from pylambda.engine.unrolling import Unroller


def items_of(writer: Unroller, listing: Listing, numbers: bool = False) -> ast.expr:
    """The list, for a step that goes through all of it. With `numbers`, bet that it holds those."""
    items = copied(writer, listing, LONGEST_SCANNED)
    if numbers and not listing.is_numeric:
        writer.lose_if(writer.invoke(_has_others, items))
    return items


def copied(writer: Unroller, listing: Listing, longest: int = LONGEST_COPIED) -> ast.expr:
    """The list, for a step that only copies it."""
    if listing.length is None:
        writer.lose_if(py.compare(length_of(listing.items), ast.Gt, py.literal(longest)))
    if not listing.appended:
        return listing.items
    writer.check(listing.appended)
    return writer.set(py.binary(listing.items, ast.Add, py.listed(listing.appended)))


def _has_others(items: list[Any]) -> bool:
    return {*map(type, items)} != {float}


def at_hand(writer: Unroller, listing: Listing) -> ast.expr:
    """The list, for a step that reads only a little of it."""
    return copied(writer, listing) if listing.appended else listing.items


def as_cells(writer: Unroller, listing: Listing) -> Cells:
    """Bet that it is as long as it should be."""
    if listing.length is None or listing.length * listing.breadth > MOST_CELLS:
        raise NotUnrollable
    names = [writer.new_name(kind) for kind in listing.kinds * listing.length]
    writer.block.append(py.assign(names, at_hand(writer, listing)))
    lines = Cells.of([py.name(name) for name in names], (listing.length, listing.breadth))
    return lines if listing.axis == ROWS else Cells(lines.plane.T)


def as_listing(writer: Unroller, form: Form, axis: int | None = None) -> Listing | None:
    """Along `axis` or, without one, along whichever suits. None if it is not to be had."""
    if type(form) is Listing:
        return form if axis in (None, form.axis) else None
    if type(form) is not Cells and axis is None:
        return None
    cells = writer.cells(form)
    axis = axis or (COLUMNS if len(cells.plane) == 1 else ROWS)
    writer.check(items := cells.along(axis))
    length = cells.plane.shape[axis]
    return Listing(
        writer.set(py.listed(items)), axis, kinds_in_lines(writer, items, length), (), length
    )


def kinds_in_lines(writer: Unroller, cells: list[ast.expr], lines: int) -> Kinds:
    types, breadth = [*map(writer.type_of, cells)], len(cells) // lines
    return tuple([common_kind(*types[place::breadth]) for place in range(breadth)])


def common_kind(*kinds: type | None) -> type | None:
    return kinds[0] if len(set(kinds)) == 1 else None


def strand_of(writer: Unroller, listing: Listing, place: int) -> Listing:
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


def abreast(writer: Unroller, listings: list[Listing]) -> Listing:
    """With each line made of that line of all the listings."""
    strands = [strand_of(writer, each, place) for each in listings for place in range(each.breadth)]
    if len(strands) == 1:
        return strands[0]
    items = writer.set(writer.invoke(_woven, *[strand.items for strand in strands]))
    return strands[0]._replace(items=items, kinds=tuple([strand.kinds[0] for strand in strands]))


def part_across(writer: Unroller, listing: Listing, start: int, count: int) -> Listing | None:
    """A part of each line."""
    if count < 1 or not 0 <= start <= listing.breadth - count:
        return None
    return abreast(writer, [strand_of(writer, listing, at) for at in range(start, start + count)])


def line_by_line(writer: Unroller, work: Callable[..., ast.expr], forms: Sequence[Form]) -> Form:
    """`work` on each cell of some short listings, and of what is the same in all their lines."""
    listings = [form for form in forms if type(form) is Listing]
    axis = listings[0].axis
    lines = [None if type(form) is Listing else writer.cells(form) for form in forms]
    if not writer.short or any([each.axis != axis for each in listings]):
        raise NotUnrollable
    if any([line.plane.shape[axis] > 1 for line in lines if line]):
        raise NotUnrollable
    breadths = {each.breadth for each in listings} | {line.plane.size for line in lines if line}
    if len(breadths - {1}) > 1:
        raise NotUnrollable
    strands = []
    for place in range(max(breadths)):
        scalars = [line and writer.whole(line.along()[place % line.plane.size]) for line in lines]
        sources = [strand_of(writer, each, place % each.breadth) for each in listings]
        names = [writer.new_name(source.kinds[0]) for source in sources]
        cells = map(py.name, names)
        results = writer.set(py.listed([]))
        with writer.nested() as block:
            result = writer.whole(work(*[each or next(cells) for each in scalars]))
            block.append(py.perform(py.method(results, "append", result)))
        lists = [source.items for source in sources]
        writer.lose_if(py.compare(length_of(lists[0]), ast.Gt, py.literal(writer.short)))
        writer.block.append(
            py.for_each(names, writer.invoke(zip, *lists) if lists[1:] else lists[0], block)
        )
        for each in lists:  # a bet that is lost in there leaves only that loop
            writer.lose_if(py.compare(length_of(results), ast.NotEq, length_of(each)))
        strands.append(sources[0]._replace(items=results, kinds=(writer.type_of(result),)))
    return abreast(writer, strands)


def taken(count: float, breadth: int = 1) -> slice:
    """What TAKE keeps of a list of lines."""
    return slice(int(count) * breadth) if count > -1 else slice(int(count) * breadth, None)


def undropped(count: float, breadth: int = 1) -> slice:
    """What DROP keeps."""
    return slice(int(count) * breadth, None) if count > -1 else slice(int(count) * breadth)


def length_of(items: ast.expr) -> ast.expr:
    return py.call(py.name("len"), items)
