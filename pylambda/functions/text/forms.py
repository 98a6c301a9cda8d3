"""Declaring a text function together with its form for whole arrays."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import repeat, takewhile
from math import prod
from typing import Annotated, Any

import numpy as np

from pylambda.functions.kinds import Mode, Num, Text, each
from pylambda.functions.registry import Builtin, builtin, declared, unlisted
from pylambda.functions.repeats import for_each_cell, for_each_setting
from pylambda.values.arrays import Array
from pylambda.values.batches import Value
from pylambda.values.coercion import pool_and_codes, to_number, to_text
from pylambda.values.errors import VALUE, Fault
from pylambda.values.limits import MAX_TEXT
from pylambda.values.pool import Pool
from pylambda.values.references import Ref
from pylambda.values.scalars import TEXT, TYPE_OF_KIND, Scalar

FEW_CELLS = 40  # up to here, a loop beats an array form
_MOST_JOINED = 1 << 26
_CONVERSIONS: dict[type, Callable[[Any], Any]] = {str: to_text, float: to_number}
_EXACT_TYPES: dict[Any, type] = {Text: str, Num: float, Num | None: float}


def as_switch(value: Scalar) -> bool:
    number = int(to_number(value))
    if number not in (0, 1):
        raise Fault(VALUE, "a mode must be 0 or 1")
    return bool(number)


Switch = Annotated[bool, each("number", as_switch)]


class Declined(Exception):
    """An array form cannot do these texts, so the plain body is run on each."""


def check_length(length: float) -> None:
    """Call this before building text that may be longer than its parts."""
    if length > MAX_TEXT:
        raise Fault(VALUE, f"the text would be longer than {MAX_TEXT:,} characters")


def text_function[Body: Callable[..., Any]](
    *names: str,
    prefix: str = "",
    on_arrays: Callable[..., Any] | None = None,
    settings: tuple[int, ...] = (),
    quick: Callable[..., Value | None] | None = None,
) -> Callable[[Body], Body]:
    """Declare a built-in whose body takes single values and returns a finished scalar.

    on_arrays: the same function with `Texts` and `Nums` parameters. It may raise `Declined`.
    settings: the positions of the texts that `on_arrays` needs to be the same everywhere.
    """

    def declare(body: Body) -> Body:
        kinds = [*body.__annotations__.values()][:-1]
        exact = tuple(_EXACT_TYPES[kind] for kind in takewhile(_EXACT_TYPES.__contains__, kinds))
        for name in names:
            shortcut = on_arrays and partial(_shortcut, name, on_arrays, settings)
            builtin(name, prefix, exact=exact, quick=quick, shortcut=shortcut)(body)
        return body

    return declare


def _shortcut(
    name: str, on_arrays: Callable[..., Any], settings: tuple[int, ...], arguments: list[Value]
) -> Value | None:
    function = declared(name)
    body, exact = function.body, function.exact
    arguments = [each.value() if type(each) is Ref else each for each in arguments]
    types: list[type] = [*map(type, arguments)]
    if Array not in types:
        if len(types) > len(exact) or not {*types} <= {str, float}:
            return None
        finished: Value = body(*[_CONVERSIONS[kind](a) for kind, a in zip(exact, arguments)])
        return finished
    for split in (for_each_cell, for_each_setting) if settings else ():
        if (found := split(function.call, arguments, settings)) is not None:
            return found
    try:
        few = _on_few_cells(body, exact, arguments, types)
        return few or _on_arrays(unlisted(on_arrays), arguments, types)
    except Declined, Fault:
        return None


def _on_few_cells(
    body: Callable[..., Any], exact: tuple[type, ...], arguments: list[Any], types: list[type]
) -> Array | None:
    """A loop beats NumPy's overhead on small arrays of one shape that need no conversion."""
    shape = arguments[types.index(Array)].data.shape
    if len(shape) > 2 or prod(shape) > FEW_CELLS or len(arguments) > len(exact):
        return None
    columns: list[Iterable[Any]] = []
    for value, wanted in zip(arguments, exact):
        if type(value) is wanted:
            columns.append(repeat(value))
        elif type(value) is Array and (TYPE_OF_KIND.get(value.kind), value.shape) == (
            wanted,
            shape,
        ):
            columns.append(value.cells())
        else:
            return None
    return Array.of_cells([*map(body, *columns)], shape)


def _on_arrays(form: Builtin, arguments: list[Any], types: list[type]) -> Value:
    if not form.accepts(len(arguments)):
        raise Declined
    if any(
        kind is Array and form.parameter(at).kind.mode is Mode.EACH for at, kind in enumerate(types)
    ):
        raise Declined
    position = types.index(Array)
    texts = arguments[position]
    if types.count(Array) > 1 or texts.kind != TEXT or texts.pool.size * 2 > texts.data.size:
        return form.call(arguments)
    # Text that repeats is worked on once.
    items = Array(np.arange(texts.pool.size)[None], TEXT, texts.pool)
    results = form.call([*arguments[:position], items, *arguments[position + 1 :]])
    assert type(results) is Array
    return results[0][texts.data].flagged(texts.scalar)


def only(texts: Array) -> str:
    """The one text of an argument that an array form needs to be the same everywhere."""
    if texts.data.size != 1:
        raise Declined
    return str(texts.cell(0))


def _joined(pool: Pool) -> str | None:
    items, stored = pool.texts(), pool.stored
    if (stored.nbytes // 4 if stored.dtype.kind == "U" else sum(map(len, items))) > _MOST_JOINED:
        return None
    joined = "\0".join(items)
    return joined if joined.count("\0") == pool.size - 1 else None


def joined_texts(pool: Pool) -> str:
    """The texts with a NUL between each two, so that one string method does them all."""
    joined = pool.cached(_joined)
    if joined is None:
        raise Declined
    return joined


def change_joined(texts: Array, change: Callable[[str], str]) -> Array:
    """Change every text by changing their `joined_texts`."""
    pool, codes = pool_and_codes(texts)
    joined = joined_texts(pool)
    changed = change(joined)
    if changed != joined:
        pool = Pool.of_texts(changed.split("\0")).knowing(_joined, changed)
    return Array(codes, TEXT, pool)
