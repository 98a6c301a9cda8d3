"""Text as a number."""

from typing import Annotated

import numpy as np

from pylambda.functions.kinds import Text, Texts, no_logical, numbers
from pylambda.functions.registry import XLFN, builtin
from pylambda.functions.text.forms import Declined, text_function
from pylambda.values.arrays import Floats
from pylambda.values.batches import Value
from pylambda.values.coercion import pool_and_codes
from pylambda.values.errors import NUM, VALUE, Fault
from pylambda.values.scalars import describe
from pylambda.values.text_to_number import parse_number, plain_decimals

_MOST_PERCENTS = 154  # the highest power of 100 in a float


def _of_one_text(text: Value) -> float | None:
    return text if type(text) is float else parse_number(text) if type(text) is str else None


@builtin("VALUE", quick=_of_one_text)
def value(text: Annotated[Floats, numbers(no_logical)]) -> Floats:
    return text


def plain_numbers(text: Texts) -> Floats:
    pool, codes = pool_and_codes(text)
    numbers = pool.cached(plain_decimals).take(codes)
    if np.isnan(numbers).any():
        raise Declined
    return numbers


@text_function("NUMBERVALUE", prefix=XLFN, on_arrays=plain_numbers)
def number_value(
    text: Text, decimal_separator: Text = ".", group_separator: Text | None = None
) -> float:
    point = decimal_separator[:1]
    group = ",".replace(point, ".") if group_separator is None else group_separator[:1]
    if not point or not group or point == group:
        raise Fault(VALUE, "the separators are empty or the same")
    compact = "".join(text.split())
    whole, found, part = compact.rstrip("%").partition(point)
    stray = group in part or (point != "." and "." in whole.replace(group, "") + part)
    plain = whole.replace(group, "") + "." * len(found) + part
    number = None if stray or "," in plain else parse_number(plain if compact else "0")
    if number is None:
        raise Fault(VALUE, f"{describe(text)} is not a number")
    if (percents := len(compact) - len(compact.rstrip("%"))) > _MOST_PERCENTS:
        raise Fault(NUM, "there are too many percent signs")
    return number / 100.0**percents
