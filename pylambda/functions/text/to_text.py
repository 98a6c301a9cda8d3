"""Values as text: formatted, or spelled as they would be typed."""

from contextlib import suppress
from typing import Annotated

import numpy as np

from pylambda.functions.kinds import (
    Cells,
    Flag,
    Int,
    Num,
    Nums,
    Range,
    RawSingle,
    Reference,
    Single,
    each,
)
from pylambda.functions.registry import XLFN, builtin
from pylambda.functions.text.formats.digits import all_rounded, fixed, rounded
from pylambda.functions.text.formats.sections import compile_format
from pylambda.functions.text.forms import Declined, Switch, check_length, text_function
from pylambda.functions.text.joining import text_join
from pylambda.functions.text.to_number import plain_numbers
from pylambda.values.arrays import Array, Floats, choose
from pylambda.values.batches import Value
from pylambda.values.coercion import as_array, attempt, to_text
from pylambda.values.errors import VALUE, ExcelError, Fault
from pylambda.values.scalars import BLANK, ERROR, NUMBER, TEXT, Scalar
from pylambda.values.text_to_number import parse_number

_MOST_DECIMALS = 127
_FEWEST_ON_PLANES = 50
_MOST_ON_PLANES = 14  # decimals


def _format_text(value: Scalar) -> str:
    if type(value) is bool:
        raise Fault(VALUE, "TRUE and FALSE are not number formats")
    return to_text(value)


def _formatted_numbers(value: Cells, format_text: Cells) -> Cells:
    code = format_text.cell(0)
    if value.has(BLANK):
        value = choose(value.where(BLANK), Array.of_scalar(0.0), value)
    elif value.kind == TEXT:
        value = Array(plain_numbers(value))
    if value.kind != NUMBER or format_text.data.size != 1 or type(code) is not str:
        raise Declined
    number_format = compile_format(code)
    if value.data.size >= _FEWEST_ON_PLANES and "\0" not in code:
        with suppress(Declined):
            return Array.of_texts(number_format.of_numbers(value.data.ravel()).reshape(value.shape))
    numbers, positions = np.unique(value.data, return_inverse=True)
    texts = [attempt(number_format.of_number, number) for number in numbers.tolist()]
    return Array.of_cells(texts, numbers.shape)[positions.reshape(value.shape)]


def _format_quickly(value: Value, format_text: Value) -> str | None:
    if type(value) is float and type(format_text) is str:
        try:
            return compile_format(format_text).of_number(value)
        except Fault:
            return None
    return None


@text_function("TEXT", on_arrays=_formatted_numbers, settings=(1,), quick=_format_quickly)
def formatted(value: Single, format_text: Annotated[str, each("text", _format_text)]) -> str:
    """Text that reads as a number is formatted as that number."""
    number_format = compile_format(format_text)
    number = parse_number(value) if type(value) is str else value or 0.0
    if type(value) is bool or number is None:
        return number_format.of_text(to_text(value))
    return number_format.of_number(float(number))


def _rounded(number: float, decimals: int, grouped: bool) -> tuple[str, bool]:
    """The digits, and whether they show a negative number."""
    if decimals > _MOST_DECIMALS:
        raise Fault(VALUE, f"there are more than {_MOST_DECIMALS} decimals")
    digits = fixed(abs(number), max(decimals, -400), grouped)
    return digits, number < 0 and bool(digits.strip("0."))


def _all_rounded(number: Floats, decimals: int, grouped: bool, signs: tuple[str, str]) -> Array:
    """`signs` are how the digits are dressed, for a positive number and for a negative one."""
    if not 0 <= decimals <= _MOST_ON_PLANES or number.size < _FEWEST_ON_PLANES:
        raise Declined
    digits = "#,##" * grouped + "0" + "." * (decimals > 0) + "0" * decimals
    shown = np.where(all_rounded(abs(number.ravel()), decimals) > 0, number.ravel(), 0.0)
    number_format = compile_format(";".join([sign.format(digits) for sign in signs]))
    return Array.of_texts(number_format.of_numbers(shown).reshape(number.shape))


def _all_fixed(number: Nums, decimals: Int = 2, no_commas: Flag = False) -> Cells:
    return _all_rounded(number, decimals, not no_commas, ("{}", "-{}"))


def _dollars(number: Nums, decimals: Int = 2) -> Cells:
    return _all_rounded(number, decimals, True, ("${}", "(${})"))


@text_function("FIXED", on_arrays=_all_fixed)
def fixed_decimals(number: Num, decimals: Num = 2.0, no_commas: Flag = False) -> str:
    digits, negative = _rounded(number, int(decimals), not no_commas)
    return f"-{digits}" if negative else digits


@text_function("DOLLAR", "USDOLLAR", on_arrays=_dollars)
def dollar(number: Num, decimals: Num = 2.0) -> str:
    digits, negative = _rounded(number, int(decimals), True)
    return f"(${digits})" if negative else f"${digits}"


@builtin("VALUETOTEXT", XLFN)
def value_to_text(value: RawSingle, format: Switch = False) -> str:
    if type(value) is ExcelError:
        return value.code
    if format and type(value) is str:
        return '"' + value.replace('"', '""') + '"'
    return to_text(value)


def _list_in_lanes(arguments: list[Value]) -> Value | None:
    array, *others = arguments
    if others or type(array) is not Array or not array.lanes or array.has(ERROR):
        return None
    return text_join(", ", False, array)


@builtin("ARRAYTOTEXT", XLFN, shortcut=_list_in_lanes)
def array_to_text(array: Range, format: Switch = False) -> str:
    table = as_array(array)
    check_length(table.data.size - 1)
    texts = [value_to_text(cell, format) for cell in table.cells()]
    check_length(sum(map(len, texts)))
    if not format:
        return ", ".join(texts)
    rows = (texts[start : start + table.columns] for start in range(0, len(texts), table.columns))
    return "{" + ";".join(map(",".join, rows)) + "}"


_THAI_DIGITS = ("", "หนึ่ง", "สอง", "สาม", "สี่", "ห้า", "หก", "เจ็ด", "แปด", "เก้า")
_THAI_PLACES = ("แสน", "หมื่น", "พัน", "ร้อย", "สิบ", "")


def _thai(number: int) -> str:
    millions, rest = divmod(number, 1_000_000)
    digits = [int(digit) for digit in f"{rest:06}"]
    words = [_THAI_DIGITS[digit] for digit in digits]
    words[4] = {1: "", 2: "ยี่"}.get(digits[4], words[4])
    if digits[4] and digits[5] == 1:
        words[5] = "เอ็ด"
    spelled = "".join(w + place for digit, w, place in zip(digits, words, _THAI_PLACES) if digit)
    return f"{_thai(millions)}ล้าน{spelled}" if millions else spelled


@builtin("BAHTTEXT")
def baht_text(number: Num) -> str:
    baht, satang = divmod(rounded(abs(number), 2), 100)
    if not baht and not satang:
        return "ศูนย์บาทถ้วน"
    whole = f"{_thai(baht)}บาท" if baht else ""
    return "ลบ" * (number < 0) + whole + (f"{_thai(satang)}สตางค์" if satang else "ถ้วน")


@builtin("PHONETIC")
def phonetic(reference: Reference) -> str:
    """Without phonetic guides, this is the text of the cells."""
    return "".join(cell for cell in reference.used().read().cells() if type(cell) is str)
