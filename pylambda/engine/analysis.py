"""What can be known about steps before they run."""

from enum import IntEnum
from functools import cache
from itertools import islice
from math import inf

from pylambda.engine.closures import Apply, Code, MakeClosure
from pylambda.engine.names import NameUse, known_lambda
from pylambda.engine.references import CellReference
from pylambda.engine.steps import (
    FIRST_PARAMETER,
    BuiltinCall,
    Choice,
    Constant,
    Hoisted,
    Let,
    Local,
    Operation,
    Step,
    ValuesOf,
)
from pylambda.functions.kinds import Mode, Sees
from pylambda.functions.registry import Builtin
from pylambda.values.scalars import ORDINARY

_MOST_CHEAP_STEPS = 24


def is_cheap(step: Step) -> bool:
    """Whether running it in lanes that do not need it costs less than picking out those that do."""
    steps = [*islice(step.walk(), _MOST_CHEAP_STEPS + 1)]
    return len(steps) <= _MOST_CHEAP_STEPS and all(map(_is_arithmetic, steps))


def _is_arithmetic(step: Step) -> bool:
    if type(step) is BuiltinCall:
        builtin = step.builtin
        return bool(builtin.floats) and not builtin.volatile and not builtin.signature.gives_whole
    if type(step) is Operation:
        return step.sign != "&"
    return isinstance(step, Constant | Local | Let | Choice | Hoisted | ValuesOf)


def works_cell_by_cell(step: Step) -> bool:
    """Whether each cell of its result comes of just that cell of each slot."""
    return all(map(_works_cell_by_cell_itself, step.walk()))


def _works_cell_by_cell_itself(step: Step) -> bool:
    if type(step) is BuiltinCall:
        count = len(step.children)
        return step.builtin.accepts(count) and step.builtin.is_elementwise(count)
    if type(step) is Constant:
        return type(step.value) in ORDINARY
    return (
        step.builtin.name == "IF" if isinstance(step, Choice) else type(step) in (Local, Operation)
    )


def is_repeatable(step: Step) -> bool:
    """Whether it surely gives the same value each time that it runs on the same slots."""
    return all([_is_repeatable_itself(each) for each in step.walk()])


def is_harmless(step: Step) -> bool:
    """Whether it may be run where it is not wanted: a loop might take any time there."""
    return is_repeatable(step) and not any([type(s) is Apply or _loops(s) for s in step.walk()])


def may_loop(step: Step) -> bool:
    """Whether it comes to a MAP or the like."""
    return any(map(_loops, _steps_reached(step)))


def may_refuse_ranges(step: Step) -> bool:
    """Whether it comes to a built-in that takes an array but no range, as EDATE does."""
    calls = [each for each in _steps_reached(step) if type(each) is BuiltinCall]
    return any([call.builtin.refuses_ranges for call in calls])


def _steps_reached(step: Step) -> list[Step]:
    """Its own, and those of the named LAMBDAs that it uses, directly or not."""
    steps = _steps_within(step)
    named = {closure.code for closure in map(known_lambda, steps) if closure}
    return [*steps, *[*_steps_within(code.body) for code in named.union(*map(_reachable, named))]]


def _loops(step: Step) -> bool:
    return isinstance(step, BuiltinCall) and step.builtin.loops


def _is_repeatable_itself(step: Step) -> bool:
    if type(step) is NameUse:
        if step.named.is_resolving:
            return False
        code = step.named.closure.code
        if is_repeatable not in code.derived:
            code.derived[is_repeatable] = False  # should the name lead back to itself
            code.derived[is_repeatable] = is_repeatable(code.body)
        return bool(code.derived[is_repeatable])
    if type(step) is MakeClosure:
        return is_repeatable(step.code.body)
    if isinstance(step, BuiltinCall) and (step.builtin.loops or step.builtin.calls_back):
        return step.builtin.loops and any(map(is_written_in_place, step.children[-1:]))
    if isinstance(step, BuiltinCall):
        return not step.builtin.volatile
    if type(step) is Apply:
        return type(callee := step.children[0]) is NameUse and callee.named.is_lambda
    return True


def is_written_in_place(function: Step) -> bool:
    """Whether the function that a loop is given is a LAMBDA, or the name of SUM or its kin."""
    value = function.value if type(function) is Constant else None
    return type(function) is MakeClosure or (type(value) is Builtin and value.takes_cells)


def size_with_callees(code: Code) -> float:
    """Its steps and those of each named LAMBDA where that is used; infinite if any recurses."""
    if size_with_callees not in code.derived:
        code.derived[size_with_callees] = inf
        callees = map(known_lambda, code.body.walk())
        sizes = [size_with_callees(callee.code) if callee else 1 for callee in callees]
        code.derived[size_with_callees] = sum(sizes)
    size: float = code.derived[size_with_callees]
    return size


def recurses(step: Step) -> bool:
    """Whether it calls a LAMBDA that may call itself."""
    for each in _steps_within(step):
        if _passes_itself(each):
            return True
        if (closure := known_lambda(each)) and closure.code in _reachable(closure.code):
            return True
    return False


def recursions_through(code: Code) -> list[Code]:
    """The named LAMBDAs in which this one is written, and which it calls in turn."""
    if recursions_through not in code.derived:
        code.derived[recursions_through] = [
            named
            for named in _reachable(code)
            if any([type(s) is MakeClosure and s.code is code for s in _steps_within(named.body)])
        ]
    found: list[Code] = code.derived[recursions_through]
    return found


def is_worth_remembering(code: Code) -> bool:
    """Whether one call may call it again more than once, and does more than arithmetic.

    Compiled arithmetic takes less time than keeping its result.
    """

    def calls(step: Step) -> int:
        if type(step) is MakeClosure:
            return 2 * calls(step.code.body)
        counts = [calls(child) for child in step.children]
        if isinstance(step, Choice):
            return counts[0] + max(counts[1:])
        callee = known_lambda(step)
        return sum(counts) + (code in _reachable(callee.code) if callee else _passes_itself(step))

    others = [step for step in code.body.walk() if type(step) not in (Apply, NameUse)]
    return not all(map(_is_arithmetic, others)) and calls(code.body) > 1


def _passes_itself(step: Step) -> bool:
    """Whether it is a call such as `f(f, n)`, by which a LAMBDA without a name recurses."""
    if type(step) is not Apply or type(callee := step.children[0]) is not Local:
        return False
    return any([type(each) is Local and each.slot == callee.slot for each in step.children[1:]])


def _steps_within(step: Step) -> list[Step]:
    steps = list(step.walk())
    for each in steps:  # grows as LAMBDAs are met
        if type(each) is MakeClosure:
            steps.extend(each.code.body.walk())
    return steps


def _reachable(code: Code) -> set[Code]:
    """The named LAMBDAs that `code` uses, directly or not."""
    if _reachable not in code.derived:
        found: set[Code] = set()
        pending = [code]
        while pending:
            for step in _steps_within(pending.pop().body):
                if (closure := known_lambda(step)) and closure.code not in found:
                    found.add(closure.code)
                    pending.append(closure.code)
        code.derived[_reachable] = found
    reachable: set[Code] = code.derived[_reachable]
    return reachable


class Demand(IntEnum):
    """How much of a reference is looked at. Where it is only the value, none need be made."""

    VALUE = 0
    RANGE = 1  # a cell that holds a number is as good as the number
    ADDRESS = 2


_DEMANDS = {Sees.VALUES: Demand.VALUE, Sees.RANGE: Demand.RANGE, Sees.ADDRESS: Demand.ADDRESS}


type Demands = dict[int, Demand]  # by slot
type _Callees = dict[tuple[Code, Demand], Demands]


def demands(step: Step, wanted: Demand) -> Demands:
    """The demand on each slot, given that on the step's result."""
    callees: _Callees = {}
    while True:  # named LAMBDAs may call each other, so go on until no more is demanded
        before = dict(callees)
        for code, demand in reversed(before):
            callees[code, demand] = _note_demands(code.body, demand, {}, callees)
        found = _note_demands(step, wanted, {}, callees)
        if callees == before:
            return found


def _note_demands(step: Step, wanted: Demand, found: Demands, callees: _Callees) -> Demands:
    if type(step) is Local:
        found[step.slot] = max(wanted, found.get(step.slot, Demand.VALUE))
    elif type(step) is Let:
        _note_demands(step.children[-1], wanted, found, callees)
        for slot, child in reversed(list(zip(step.slots, step.children))):
            _note_demands(child, found.get(slot, Demand.VALUE), found, callees)
    else:
        for child, demand in zip(step.children, _demands_on_children(step, wanted, callees)):
            if child.free:
                _note_demands(child, demand, found, callees)
    return found


def demands_on_arguments(call: BuiltinCall) -> list[Demand]:
    return _demands_of_builtin(call.builtin, len(call.children))


@cache
def _demands_of_builtin(builtin: Builtin, count: int) -> list[Demand]:
    if not builtin.accepts(count):
        return [Demand.ADDRESS] * count
    kinds = [builtin.parameter(position).kind for position in range(count)]
    # Where a whole array is taken, a cell that holds an error may differ from the bare error.
    whole = [kind.mode in (Mode.WHOLE, Mode.STACK) and not kind.keeps_errors for kind in kinds]
    return [max(_DEMANDS[kind.sees], Demand(differs)) for kind, differs in zip(kinds, whole)]


def _demands_on_children(step: Step, wanted: Demand, callees: _Callees) -> list[Demand]:
    count = len(step.children)
    if type(step) in (Operation, ValuesOf, CellReference):
        return [Demand.VALUE] * count
    if isinstance(step, Choice):
        return [Demand.VALUE] + [wanted] * (count - 1)
    if type(step) is Hoisted:
        return [wanted]
    if type(step) is BuiltinCall:
        return demands_on_arguments(step)
    if type(step) is Apply and (closure := known_lambda(step.children[0])):
        found = callees.setdefault((closure.code, wanted), {})
        slots = range(FIRST_PARAMETER, FIRST_PARAMETER + count - 1)
        return [Demand.VALUE, *[found.get(slot, Demand.VALUE) for slot in slots]]
    if type(step) is MakeClosure:
        found = callees.setdefault((step.code, Demand.ADDRESS), {})
        return [found.get(slot, Demand.VALUE) for slot in range(-count, 0)]
    return [Demand.ADDRESS] * count
