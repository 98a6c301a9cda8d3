"""SUBTOTAL and AGGREGATE: another function, on cells from which some are left out."""

from functools import partial
from typing import Final

from pylambda.functions.kinds import Batched, Int
from pylambda.functions.lookup.reference_arrays import over_references
from pylambda.functions.registry import XLFN, builtin, builtins
from pylambda.values.arrays import Array, Mask, choose
from pylambda.values.batches import Unbatchable, Value, lanes_of
from pylambda.values.errors import VALUE, ExcelError, Fault
from pylambda.values.references import Areas, Ref, Sheet, range_of
from pylambda.values.scalars import ERROR

_FUNCTIONS: Final = (
    "AVERAGE", "COUNT", "COUNTA", "MAX", "MIN", "PRODUCT", "STDEV.S", "STDEV.P", "SUM", "VAR.S",
    "VAR.P", "MEDIAN", "MODE.SNGL", "LARGE", "SMALL", "PERCENTILE.INC", "QUARTILE.INC",
    "PERCENTILE.EXC", "QUARTILE.EXC",
)  # fmt: skip
_SUBTOTALS: Final = frozenset({"SUBTOTAL", "AGGREGATE"})
SUBTOTALLED: Final[dict[float, str]] = {
    number: name for first in (1, 101) for number, name in enumerate(_FUNCTIONS[:11], first)
}
_LAST_WITHOUT_K: Final = 13


def _ranges(arguments: tuple[Value, ...]) -> list[Ref]:
    ranges: list[Ref] = []
    for argument in arguments:
        if lanes_of(argument):
            raise Unbatchable
        if type(argument) is Ref:
            ranges.append(argument)
        elif type(argument) is Areas and not argument.across_sheets:
            ranges.extend(argument.refs)
        elif type(argument) is ExcelError:
            raise Fault(argument)
        else:
            raise Fault(VALUE, "only ranges on one sheet will do here")
    return [ref.used() for ref in ranges]


def _without(cells: Array, left_out: Mask) -> Array:
    return choose(left_out, Array.of_scalar(None), cells) if left_out.any() else cells


def _visible(ref: Ref, skips_subtotals: bool, skips_hidden: bool, skips_errors: bool) -> Ref:
    """A copy of the range, blank where a cell is left out."""
    cells, sheet = ref.read(), ref.sheet
    left_out = cells.where(ERROR) & skips_errors
    if skips_hidden and sheet.hidden_rows:
        hidden = sheet.hidden_rows & set(range(ref.top, ref.bottom + 1))
        left_out[[row - ref.top for row in hidden]] = True
    if skips_subtotals:
        for row, column in sheet.cells_calling(_SUBTOTALS, ref):
            left_out[row - ref.top, column - ref.left] = True
    return range_of(_without(cells, left_out))


def may_leave_out(area: Ref, skips_subtotals: bool = True, skips_hidden: bool = True) -> bool:
    """Whether it has any row that is hidden, or any cell that holds a subtotal."""
    if skips_hidden and any(area.top <= row <= area.bottom for row in area.sheet.hidden_rows):
        return True
    return skips_subtotals and bool(area.sheet.cells_calling(_SUBTOTALS, area))


def _visible_in_lanes(
    batch: Array, name: str, skips_subtotals: bool, skips_hidden: bool, skips_errors: bool
) -> Array:
    """`_visible` for a batch of references, unless it depends on where they lie."""
    origin = batch.origin
    if origin is None or not origin.addresses.all() or name == "MODE.SNGL":
        raise Unbatchable
    sheet, tops, lefts = origin.sheet, origin.tops, origin.lefts
    bottom, right = int(tops.max()) + batch.rows - 1, int(lefts.max()) + batch.columns - 1
    area = Ref(sheet, int(tops.min()), int(lefts.min()), bottom, right)
    if may_leave_out(area, skips_subtotals, skips_hidden):
        raise Unbatchable
    if not skips_errors or not batch.has(ERROR):
        return batch
    if name == "COUNTA":  # which counts the blanks of an array that is no reference
        raise Unbatchable
    return _without(batch, batch.where(ERROR))


def _all_visible(
    name: str,
    arguments: tuple[Value, ...],
    skips_subtotals: bool,
    skips_hidden: bool | None,
    skips_errors: bool,
) -> list[Value]:
    """For `skips_hidden`, None leaves it to whether the sheet is filtered."""

    def skips(sheet: Sheet) -> tuple[bool, bool, bool]:
        return (
            skips_subtotals,
            sheet.is_filtered if skips_hidden is None else skips_hidden,
            skips_errors,
        )

    if len(arguments) == 1 and type(batch := arguments[0]) is Array and batch.origin:
        return [_visible_in_lanes(batch, name, *skips(batch.origin.sheet))]
    return [_visible(ref, *skips(ref.sheet)) for ref in _ranges(arguments)]


@builtin("SUBTOTAL", shortcut=partial(over_references, "SUBTOTAL"))
def subtotal(function_num: Int, *refs: Batched) -> Value:
    if (name := SUBTOTALLED.get(function_num)) is None:
        raise Fault(VALUE, "the function number must be from 1 to 11 or from 101 to 111")
    return builtins()[name].call(_all_visible(name, refs, True, function_num > 100 or None, False))


@builtin("AGGREGATE", XLFN)
def aggregate(function_num: Int, options: Int, *refs: Batched) -> Value:
    if not 1 <= function_num <= len(_FUNCTIONS) or not 0 <= options <= 7:
        raise Fault(VALUE, "the function number must be from 1 to 19, and the option from 0 to 7")
    function = builtins()[_FUNCTIONS[function_num - 1]]
    skips = (options < 4, bool(options & 1), bool(options & 2))
    if function_num <= _LAST_WITHOUT_K:
        return function.call(_all_visible(function.name, refs, *skips))
    if len(refs) != 2:
        raise Fault(VALUE, f"{function.name} needs an array and k")
    data, k = refs
    if type(data) is Array and data.origin:
        data = _visible_in_lanes(data, function.name, *skips)
    elif type(data) is Array:
        if data.scalar:
            raise Unbatchable
        data = _without(data, data.where(ERROR) & skips[2])
    elif type(data) is Ref or type(data) is Areas:
        areas = tuple(_visible(ref, *skips) for ref in _ranges((data,)))
        data = areas[0] if len(areas) == 1 else Areas(areas)
    elif type(data) is ExcelError and skips[2]:
        data = None
    return function.call([data, k])
