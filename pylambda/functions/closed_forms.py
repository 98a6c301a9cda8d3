"""Bodies that take a float as readily as a plane, and so serve as their own `floats`."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from pylambda.functions.kinds import Text
from pylambda.functions.registry import builtin
from pylambda.values.arrays import Array, fail_where
from pylambda.values.batches import Value
from pylambda.values.errors import NA, NUM, ExcelError
from pylambda.values.references import Ref
from pylambda.values.scalars import OMITTED

type Number = Any  # a float, or a plane of them
type Result = Any  # a `Number`, or an array if it has errors


def refuse_empty(arguments: list[Value]) -> ExcelError | None:
    """The old Analysis ToolPak functions do not take an empty argument for 0."""
    if any(argument is OMITTED for argument in arguments):
        return ExcelError(NA, "an argument is missing")
    return None


def _required(body: Callable[..., Any]) -> int:
    return body.__code__.co_argcount - len(body.__defaults__ or ())


def toolpak[Body: Callable[..., Any]](
    name: str, prefix: str = "", **forms: Any
) -> Callable[[Body], Body]:
    """Declare a ToolPak function: an empty argument takes its default, or is #N/A without one."""

    def declare(body: Body) -> Body:
        def check(arguments: list[Value]) -> ExcelError | None:
            return refuse_empty(arguments[: _required(body)])

        return builtin(name, prefix, empty_is_default=True, shortcut=check, **forms)(body)

    return declare


def closed_form[Body: Callable[..., Any]](
    name: str,
    prefix: str = "",
    is_toolpak: bool = False,
    floats: Callable[..., float] | None = None,
    quick: Callable[..., Value | None] | None = None,
) -> Callable[[Body], Body]:
    """Declare a vectorised function whose body also runs on plain floats.

    floats, quick: as for `builtin`, where the usual arguments have a still quicker form.
    """

    def declare(body: Body) -> Body:
        kinds = [*body.__annotations__.values()][:-1]
        wanted = [str if kind is Text else float for kind in kinds]
        required, defaults = _required(body), body.__defaults__ or ()

        def on_floats(*numbers: float) -> float:
            return float(body(*numbers))

        def on_cells(arguments: list[Value]) -> Value | None:
            """Arguments mostly come from cells, and optional ones are often left empty."""
            values: list[Any] = []
            for position, argument in enumerate(arguments):
                if type(argument) is Ref and argument.is_cell:
                    argument = argument.value()
                elif argument is OMITTED and position >= required:
                    default = defaults[position - required]
                    argument = default if is_toolpak or default == 0 else argument
                if type(argument) is not wanted[position]:
                    return refuse_empty(arguments[:required]) if is_toolpak else None
                values.append(argument)
            try:
                result = on_floats(*values)
            except ArithmeticError, ValueError, TypeError:
                return None
            return result if math.isfinite(result) else None

        return builtin(
            name,
            prefix,
            empty_is_default=is_toolpak or None,
            floats=floats or (None if str in wanted else on_floats),
            quick=quick,
            shortcut=on_cells,
        )(body)

    return declare


def toolpak_form[Body: Callable[..., Any]](
    name: str, prefix: str = "", **forms: Any
) -> Callable[[Body], Body]:
    """`closed_form` with the rule of `toolpak` for empty arguments."""
    return closed_form(name, prefix, is_toolpak=True, **forms)


def refuse(mask: Any, result: Any, why: str, code: str = NUM) -> Result:
    """An error where `mask` holds. On floats it is NaN, which has the call made again on planes."""
    if type(mask) is bool and not isinstance(result, (Array, np.ndarray)):
        return math.nan if mask else result
    return fail_where(mask, result if type(result) is Array else np.asarray(result), code, why)


def _for_both(of_float: Callable[[float], float], of_plane: np.ufunc) -> Callable[[Any], Any]:
    return lambda number: float(of_float(number)) if type(number) is float else of_plane(number)


ceil = _for_both(math.ceil, np.ceil)
exp = _for_both(math.exp, np.exp)
expm1 = _for_both(math.expm1, np.expm1)
floor = _for_both(math.floor, np.floor)
log = _for_both(math.log, np.log)
log10 = _for_both(math.log10, np.log10)
log1p = _for_both(math.log1p, np.log1p)
trunc = _for_both(math.trunc, np.trunc)


def power(base: Number, exponent: Number) -> Number:
    """`**`, but never complex."""
    return math.pow(base, exponent) if _are_plain(base, exponent) else base**exponent


def larger(first: Number, second: Number) -> Number:
    return max(first, second) if _are_plain(first, second) else np.maximum(first, second)


def smaller(first: Number, second: Number) -> Number:
    return min(first, second) if _are_plain(first, second) else np.minimum(first, second)


def _are_plain(first: Number, second: Number) -> bool:
    return type(first) is not np.ndarray and type(second) is not np.ndarray
