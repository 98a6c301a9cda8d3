"""Writing lookups in a `Listing`, in the manner of `listing_rules`."""

import ast
from bisect import bisect_right
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Final

from pylambda.engine import python_tree as py
from pylambda.engine.betting import Form
from pylambda.engine.forms import LONGEST_SCANNED, Cells, Listing
from pylambda.engine.listing_rules import index
from pylambda.engine.listings import as_listing, at_hand, items_of, length_of, strand_of
from pylambda.engine.steps import Step
from pylambda.functions.arrays.access import ROWS
from pylambda.functions.lookup.lookups import position_of
from pylambda.functions.wildcards import has_wildcards
from pylambda.values.scalars import OMITTED
from pylambda.values.scale import identity_of

if TYPE_CHECKING:
    from pylambda.engine.unrolling import Unroller


def _seeker(step: Step) -> Callable[[float | str, list[Any]], Any]:
    """An exact match. A list only ever grows, so one that is searched again is worth an index."""
    last: list[Any] | None = None
    positions: dict[object, int] = {}
    indexed = 0

    def seek(key: float | str, items: list[Any]) -> Any:
        nonlocal last, positions, indexed
        wanted = key.lower() if type(key) is str else key
        if items is last:
            while indexed < len(items):
                positions.setdefault(identity_of(items[indexed]), indexed)
                indexed += 1
            at = positions.get(identity_of(key), -1)
        elif last is not None and len(items) > LONGEST_SCANNED:
            raise ValueError
        else:
            last, positions, indexed = items, {}, 0
            cells = [*map(str.lower, items)] if type(key) is str else items
            at = cells.index(wanted) if wanted in cells else -1
        return at + 1.0 if at >= 0 else step.placed(position_of(at))

    return seek


def _match(
    modes: list[float], writer: Unroller, step: Step, key: Form, array: Form, *given: Form
) -> Form:
    """`modes` are those that must be given, for the first exact match."""
    if [*map(writer.setting, given)] not in (modes, [0.0]):
        return None
    listing = as_listing(writer, array)
    if listing is None or listing.breadth > 1 or (kind := listing.kinds[0]) is None:
        return None
    if writer.type_of(key) not in (kind, None):
        return None
    key = key if writer.type_of(key) else writer.insist(writer.read(key), kind)
    if kind is str and modes:
        writer.lose_if(writer.invoke(has_wildcards, key))
    seek = writer.once(writer.invoke(_seeker, writer.constant(step)))
    return writer.set(py.call(seek, writer.whole(key), at_hand(writer, listing)))


def _last_not_above(items: list[float], key: float) -> float:
    if items != sorted(items) or key < items[0]:
        raise ValueError
    return float(bisect_right(items, key))


def _older_match(writer: Unroller, step: Step, key: Form, array: Form, *given: Form) -> Form:
    if [*map(writer.setting, given)] not in ([], [1.0]):
        return _match([0.0], writer, step, key, array, *given)
    listing = as_listing(writer, array) if writer.type_of(key) is float else None
    if listing is None or listing.kinds != (float,):
        return None
    items = items_of(writer, listing)
    return writer.set(writer.invoke(_last_not_above, items, writer.whole(key)), float)


def _lookup(writer: Unroller, step: Step, key: Form, array: Form, results: Form = None) -> Form:
    if type(array) is not Cells or type(results) is not Cells:
        return None
    if array.plane.shape != results.plane.shape or array.whole is not None:
        return None
    position = _older_match(writer, step, key, array)
    return position and index(writer, step, results, position)


def _found(position: Any, items: list[Any], otherwise: Any = OMITTED) -> Any:
    if type(position) is float:
        return items[int(position) - 1]
    return position if otherwise is OMITTED else otherwise


def _xlookup(
    writer: Unroller, step: Step, key: Form, keys: Form, results: Form, *others: Form
) -> Form:
    if type(keys) is not Listing or type(results) is not Listing or results.axis != keys.axis:
        return None
    if results.breadth > 1 or len(others) > 1 or {Cells, Listing} & {*map(type, others)}:
        return None
    if (position := _match([], writer, step, key, keys)) is None:
        return None
    lists = at_hand(writer, keys), at_hand(writer, results)
    writer.lose_if(py.compare(length_of(lists[0]), ast.NotEq, length_of(lists[1])))
    return writer.set(writer.invoke(_found, position, lists[1], *map(writer.whole, others)))


def _vlookup(writer: Unroller, step: Step, key: Form, table: Form, *given: Form) -> Form:
    column, *approximate = map(writer.setting, given)
    if type(table) is not Listing or table.axis != ROWS or approximate != [False]:
        return None
    if type(column) is not float or not 1 <= column <= table.breadth:
        return None
    position = _match([0.0], writer, step, key, strand_of(writer, table, 0), py.literal(0.0))
    results = strand_of(writer, table, int(column) - 1)
    return position and writer.set(writer.invoke(_found, position, results.items))


LOOKUPS: Final[dict[str, Callable[..., Form]]] = {
    "XMATCH": partial(_match, []),
    "MATCH": _older_match,
    "LOOKUP": _lookup,
    "XLOOKUP": _xlookup,
    "VLOOKUP": _vlookup,
}
