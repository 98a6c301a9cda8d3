"""Complex numbers, which Excel holds as text such as "3+4i"."""

import cmath
import math
import operator
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from typing import Annotated, Any, Final

from pylambda.functions.closed_forms import toolpak
from pylambda.functions.engineering.bases import StrictText, strict_text
from pylambda.functions.gathering import cells_in
from pylambda.functions.kinds import Range, StrictNum, each
from pylambda.functions.registry import XLFN, builtin
from pylambda.values.batches import Value
from pylambda.values.coercion import as_array, is_single, number_to_text
from pylambda.values.errors import DIV0, NUM, VALUE, Fault
from pylambda.values.references import Areas, Ref
from pylambda.values.scalars import OMITTED, Scalar, describe

_CHARACTERS: Final = b"0123456789.+-ijEe"  # in which Python's notation is the same as Excel's
_PLAIN: Final = frozenset({str, float})
_NO_RESULT: Final = "the result is infinite or too large"


type Written = tuple[complex, str]  # with "i", "j", or no suffix for a real number
type Operation = Callable[[complex, complex], complex]


@lru_cache(maxsize=16)  # a fold's state is often read several times
def _parsed(text: str) -> Written:
    try:
        number = complex(text.replace("i", "j") or 0) + 0j  # no negative zero
    except ValueError:
        number = cmath.inf
    if not cmath.isfinite(number) or text.encode().translate(None, _CHARACTERS):
        raise Fault(NUM, f"{describe(text)} is not a complex number")
    return number, text[-1] if text and text[-1] in "ij" else ""


def _read(value: Scalar) -> Written:
    if type(value) is str:
        return _parsed(value)
    return (complex(value + 0.0), "") if type(value) is float else _parsed(strict_text(value))


def _quickly(compute: Callable[..., Any]) -> Callable[..., Any]:
    """The result for plain text and numbers, unless it is an error."""

    def quick(first: Any, *others: Any) -> Any:
        try:
            if type(first) is str and len(others) < 2:
                if not others:
                    return compute(_parsed(first))
                if type(others[0]) is str:
                    return compute(_parsed(first), _parsed(others[0]))
            if _PLAIN.issuperset(map(type, arguments := (first, *others))):
                return compute(*map(_read, arguments))
        except Fault, OverflowError:
            pass
        return None

    return quick


def _declare_body[Body: Callable[..., Any]](name: str, prefix: str = "") -> Callable[[Body], Body]:
    """Declare a ToolPak function all of whose arguments are complex."""
    return lambda body: toolpak(name, prefix, quick=_quickly(body))(body)


Complex = Annotated[Written, each("complex number", _read, refuses_ranges=True)]


def _text(number: complex, suffix: str) -> str:
    if not cmath.isfinite(number):
        raise Fault(NUM, _NO_RESULT)
    real, imag = number.real, number.imag
    if not imag:
        return number_to_text(real)
    text = "%.15g%+.15g" % (real, imag) if real else "%.15g" % imag  # noqa: UP031 (quicker)
    if "e" in text:
        text = number_to_text(real) + "+" * (imag > 0) if real else ""
        text += number_to_text(imag)
    if text[-2:] in ("1", "+1", "-1"):
        text = text[:-1]
    return text + (suffix or "i")


def _computed(formula: Callable[[complex], complex], argument: Written) -> str:
    try:
        return _text(formula(argument[0]), argument[1])
    except ArithmeticError, ValueError:
        raise Fault(NUM, _NO_RESULT) from None


def _combined(operation: Operation, first: Written, *others: Written) -> str:
    result, suffix = first
    for number, own in others:
        if own and suffix and own != suffix:
            raise Fault(VALUE, "the numbers mix i and j")
        try:
            result, suffix = operation(result, number), suffix or own
        except ZeroDivisionError:
            raise Fault(NUM, _NO_RESULT) from None
    return _text(result, suffix)


@toolpak("COMPLEX", exact=(float, float))
def complex_number(real_num: StrictNum, i_num: StrictNum, suffix: StrictText = "i") -> str:
    if suffix not in ("i", "j", ""):
        raise Fault(VALUE, 'the suffix must be "i" or "j"')
    return _text(complex(real_num, i_num), suffix)


def _declare_part(name: str, part: Callable[[complex], float]) -> None:
    @_declare_body(name)
    def body(inumber: Complex) -> float:
        return part(inumber[0])


def _angle(number: complex) -> float:
    if not number:
        raise Fault(DIV0, "0 has no angle")
    return math.atan2(number.imag, number.real)


_declare_part("IMREAL", lambda number: number.real)
_declare_part("IMAGINARY", lambda number: number.imag)
_declare_part("IMABS", abs)
_declare_part("IMARGUMENT", _angle)


def _declare(name: str, formula: Callable[[complex], complex], prefix: str = "") -> None:
    @_declare_body(name, prefix)
    def body(inumber: Complex) -> str:
        return _computed(formula, inumber)


def _power(base: complex, exponent: float) -> complex:
    """In polar form, as in Excel, where the root of -1 therefore has a tiny real part."""
    if not base:
        return 0j if exponent > 0 else cmath.nan
    return cmath.rect(abs(base) ** exponent, _angle(base) * exponent)


_declare("IMCONJUGATE", complex.conjugate)
_declare("IMSQRT", lambda z: _power(z, 0.5))
_declare("IMEXP", cmath.exp)
_declare("IMLN", cmath.log)
_declare("IMLOG10", lambda z: cmath.log(z) * math.log10(math.e))
_declare("IMLOG2", lambda z: cmath.log(z) * math.log2(math.e))
_declare("IMSIN", cmath.sin)
_declare("IMCOS", cmath.cos)
_declare("IMTAN", cmath.tan, XLFN)
_declare("IMSINH", cmath.sinh, XLFN)
_declare("IMCOSH", cmath.cosh, XLFN)
_declare("IMCOT", lambda z: 1 / cmath.tan(z), XLFN)
_declare("IMSEC", lambda z: 1 / cmath.cos(z), XLFN)
_declare("IMCSC", lambda z: 1 / cmath.sin(z), XLFN)
_declare("IMSECH", lambda z: 1 / cmath.cosh(z), XLFN)
_declare("IMCSCH", lambda z: cmath.sinh(z).conjugate() / abs(cmath.sinh(z)) ** 2, XLFN)


@toolpak("IMPOWER")
def power(inumber: Complex, number: StrictNum) -> str:
    return _computed(lambda base: _power(base, number), inumber)


@_declare_body("IMSUB")
def difference(inumber1: Complex, inumber2: Complex) -> str:
    return _combined(operator.sub, inumber1, inumber2)


@_declare_body("IMDIV")
def quotient(inumber1: Complex, inumber2: Complex) -> str:
    return _combined(operator.truediv, inumber1, inumber2)


def _gathered(arguments: Iterable[Value]) -> Iterator[Written]:
    """A blank counts as 0 on its own, and is skipped among other cells."""
    for argument in arguments:
        if type(argument) is Areas or (type(argument) is Ref and not is_single(argument)):
            cells = [cell for area in cells_in(argument) for cell in area.cells()]
            yield from (_read(cell) for cell in cells if cell is not None)
        elif argument is not OMITTED:
            yield from map(_read, as_array(argument).cells())


def _declare_fold(name: str, operation: Operation) -> None:
    @builtin(name, quick=_quickly(partial(_combined, operation)))
    def body(*inumbers: Range) -> str:
        return _combined(operation, *[*_gathered(inumbers)] or [(0j, "")])


_declare_fold("IMSUM", operator.add)
_declare_fold("IMPRODUCT", operator.mul)
