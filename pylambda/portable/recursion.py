"""Recursion is unrolled: for as many steps as it takes today, and some more."""

from collections.abc import Callable, Sequence

from pylambda.portable.algebra import op
from pylambda.portable.grids import MISSING, Grid
from pylambda.portable.plan import Guard, Plan
from pylambda.portable.terms import FALSE, ONE, Term
from pylambda.portable.values import Again, Closure, Tail, Value, held, merge
from pylambda.values.limits import MAX_DEPTH

# The guards around a step, the condition for going on from it, and the result if not.
type Exit = tuple[tuple[Guard, ...], Term, Value | None]


class Depth:
    """Decides how far one recursion is followed."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.start = plan.guards
        self.place = plan.place
        self.steps: list[tuple[Guard, ...]] = []  # those that depend on cells
        self.was_cut = False
        self._taken_today = 0
        self._has_ended = False

    def allows_step(self) -> bool:
        """Call it inside the new step's guards. If it says no, needing the step is an overflow."""
        plan = self.plan
        if plan.guards == (self.steps[-1] if self.steps else self.start):
            return True
        self.steps.append(plan.guards)
        while len(self.steps) > self._room() and not self._has_ended:
            with plan.scope():
                plan.guards = self.steps[self._taken_today]
                self._has_ended = not plan.today(plan.demand(ONE))
            self._taken_today += not self._has_ended
        if len(self.steps) <= self._room():
            return True
        name = self.place.function or "A LAMBDA"
        reason = f"{name} needs more than {self._room()} steps: save again with more iterations"
        plan.limit(plan.demand(ONE), 0, reason)
        self.was_cut = plan.has_recursion = True
        return False

    def steps_left(self) -> int:
        return self._room() - len(self.steps)

    def _room(self) -> int:
        plan = self.plan
        return plan.headroom.steps(
            plan.most_seen(self._taken_today, self.place), plan.wishes.iterations
        )


def repeat(
    plan: Plan,
    closure: Closure,
    arguments: Sequence[Value],
    body: Callable[[Sequence[Value]], Value],
    tail: Tail,
) -> Value:
    """Call a LAMBDA, and again for as long as it ends by calling itself."""
    result: Value | None = body(arguments)
    if not (isinstance(result, Again) and result.closure is closure):
        assert result is not None
        return result
    depth, exits = Depth(plan), list[Exit]()
    with plan.scope():
        while isinstance(result, Again) and result.closure is closure:
            going = plan.keep(op("IFERROR", result.when, FALSE), "goes on")
            exits.append((plan.guards, going, result.otherwise))
            plan.place = plan.place._replace(step=len(exits) + 1)
            if len(exits) > MAX_DEPTH:
                plan.refuse(f"its recursion goes deeper than {MAX_DEPTH:,} calls")
            plan.enter(going)
            following = result.arguments
            result = None
            if depth.allows_step():
                names = [parameter.name for parameter in closure.node.parameters]
                before = plan.cells
                result = body([held(plan, value, name) for value, name in zip(following, names)])
                if depth.steps:
                    plan.foresee((plan.cells - before) * depth.steps_left() * 0.7)
        return unwind(plan, exits, result, tail)


def unwind(plan: Plan, exits: Sequence[Exit], last: Value | None, tail: Tail = ()) -> Value:
    """The result of the first step that does not go on."""
    with plan.scope():
        for plan.guards, going, result in reversed(exits):
            if result is not None and not going.is_constant:
                last = result if last is None else merge(plan, going, last, result, tail)
    return Grid(MISSING) if last is None else last
