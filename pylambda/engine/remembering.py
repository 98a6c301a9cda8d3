"""A recursion that branches often makes the same call again, so it remembers its results."""

from collections.abc import Callable, Sequence
from typing import Any, Final

from pylambda.engine.closures import Closure, Code
from pylambda.values.arrays import Array
from pylambda.values.batches import Value, common_lanes, each_lane
from pylambda.values.context import here
from pylambda.values.scalars import Omitted

type Entry = Callable[[Closure, Sequence[Value], int], Value]

_TRIAL: Final = 1000  # results that are kept without one being used, before it gives up
_WORTH_OF_A_USE: Final = 20
_COST_OF_AN_ARRAY: Final = 100  # as a result: it is not kept, so all its calls are made again
_COST_OF_FORGETTING: Final = 10
_MOST_RESULTS: Final = 1 << 18
_LONGEST_TEXT: Final = 256
_SMALL: Final = frozenset({float, bool, type(None), Omitted})


def _is_small(value: Value) -> bool:
    return type(value) in _SMALL or (type(value) is str and len(value) <= _LONGEST_TEXT)


def remembering(code: Code, entry: Entry) -> Entry:
    """To stand as `code.entry` for as long as it pays.

    Results are kept by the small arguments, and only while the others stay the very same objects.
    """
    credit = _TRIAL

    def remembered(closure: Closure, arguments: Sequence[Value], depth: int) -> Value:
        nonlocal credit
        key: list[Any] = []
        others: list[Any] = [closure]
        for value in arguments:
            if _is_small(value):
                key += value, type(value)  # to Python, TRUE equals 1
            else:
                key.append(id(value))
                others.append(value)
        if closure.lanes or (len(others) > 1 and common_lanes(others)):
            if credit > _TRIAL and not closure.lanes and all(map(_is_scalar, arguments)):
                return each_lane(lambda lane: remembered(closure, lane, depth), arguments)
            return entry(closure, arguments, depth)
        context, place, identities = here(), tuple(key), [*map(id, others)]
        memory: Any = context.remembered.get(code)
        if memory is None or memory[0] != identities or len(memory[1]) > _MOST_RESULTS:
            memory = context.remembered[code] = identities, {}, others
            credit -= _COST_OF_FORGETTING
        elif place in memory[1]:
            credit = min(credit + _WORTH_OF_A_USE, 2 * _TRIAL)
            return memory[1][place]  # type: ignore[no-any-return]
        ticks = context.volatile
        result = entry(closure, arguments, depth)
        if _is_small(result) and ticks == context.volatile and not context.overflows:
            memory[1][place] = result
        credit -= _COST_OF_AN_ARRAY if type(result) is Array else 1
        if credit < 0:
            code.entry, code.repeats_itself = entry, False
        return result

    return remembered


def _is_scalar(value: Value) -> bool:
    return type(value) is not Array or value.scalar or not value.lanes
