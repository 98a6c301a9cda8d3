"""Running the parts of a fold that do not depend on its state, for many elements as one batch."""

from typing import NamedTuple

import numpy as np

from pylambda.engine.analysis import is_cheap, is_harmless, recurses
from pylambda.engine.branches import Branch, run_in_lanes
from pylambda.engine.steps import Frame, Step
from pylambda.values.arrays import Array, Mask, Shape
from pylambda.values.batches import Value, lanes_of, select


class Guard(NamedTuple):
    """A branch that must pick this option, by a first argument that is itself known ahead."""

    branch: Branch
    first: Step
    option: int

    def holds(self, frame: Frame) -> Mask | None:
        """For each element; None if it cannot be told, as where the argument is an array."""
        branch, first = self.branch, self.first.run(frame)
        if type(first) is Array and first.scalar:
            wanted, _ = branch.selector.for_array(first, len(branch.children) - 1)
            mask: Mask = wanted[..., 0, 0] == self.option
            return mask
        option = -1 if lanes_of(first) else branch.option_for(first)
        return None if option < 0 else np.array(option == self.option)


class Ahead:
    """A step whose value for each element goes into `slot`."""

    def __init__(self, slot: int, step: Step, guards: tuple[Guard, ...]) -> None:
        self.slot = slot
        self.step = step
        self.guards = () if is_cheap(step) else guards
        self.recurses = recurses(step)

    def run(self, frame: Frame, lanes: Shape) -> bool:
        """False if the step could do harm where it is not wanted, and that cannot be told."""
        wanted = np.array(True)
        for guard in self.guards:
            if (mask := guard.holds(frame)) is not None:
                wanted = wanted & mask
            elif not is_harmless(self.step):
                return False
            if not wanted.any():
                frame[self.slot] = 0.0
                return True
        # Picking lanes also lays them along one axis, which keeps a recursion from adding more.
        if wanted.all() and not (self.recurses and len(lanes) > 1):
            frame[self.slot] = self.step.run(frame)
        else:
            frame[self.slot] = self._where(np.broadcast_to(wanted, lanes), frame)
        return True

    def _where(self, wanted: Mask, frame: Frame) -> Value:
        """Any other lane gets a neighbour's value: never read, but of the same kind."""
        if not any([lanes_of(frame[slot]) for slot in self.step.free]):
            return self.step.run(frame)
        result = run_in_lanes(self.step, frame, np.flatnonzero(wanted), wanted.shape, False)
        return select(result, (np.maximum(wanted.cumsum() - 1, 0).reshape(wanted.shape),))
