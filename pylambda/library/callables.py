"""LAMBDAs as Python callables."""

import inspect
import keyword
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from pylambda.engine.closures import Closure
from pylambda.exceptions import PylambdaError
from pylambda.library.conversion import HoldsFunction
from pylambda.library.definitions import call_form
from pylambda.syntax import Definition
from pylambda.syntax.nodes import Parameter
from pylambda.values.scalars import OMITTED, Function

if TYPE_CHECKING:
    from pylambda.library.evaluator import Evaluator


class ArgumentError(PylambdaError, TypeError):
    """A LAMBDA was called from Python with arguments that do not fit its parameters."""


class Recipe(NamedTuple):
    """A call that gives a callable again, which is how that pickles."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]


class Lambda(HoldsFunction):
    """A LAMBDA as a callable. It has no public attributes, which could hide a dotted name."""

    def __init__(
        self,
        evaluator: Evaluator,
        current: Callable[[], Function],
        recipe: Recipe | None,
        definition: Definition | None = None,
        siblings: object = None,
    ) -> None:
        """`current` gives the function. `siblings` has the names that continue this one's."""
        self._evaluator = evaluator
        self._current = current
        self._recipe = recipe
        self._siblings = siblings
        self.__name__ = self.__qualname__ = definition.name if definition else current().name
        self.__doc__ = f"{self._heading()}\n\n{definition.doc.text if definition else ''}".strip()

    def __call__(self, /, *arguments: object, **keywords: object) -> Any:
        function = self._current()
        if keywords or not function.accepts(len(arguments)):
            arguments = self._in_order(arguments, keywords)
        return self._evaluator.call(self, function, arguments)

    def _as_value(self) -> Function:
        return self._evaluator.lend(self._current())

    def _parameters(self) -> Sequence[Parameter]:
        function = self._current()
        return function.code.parameters if isinstance(function, Closure) else ()

    def _place_of(self, word: str) -> int | None:
        """Of the parameter that a keyword names, as the LAMBDA or the signature spells it."""
        parameters = self._parameters()
        for names in ([p.name for p in parameters], _python_names(parameters)):
            for place, name in enumerate(names):
                if name.lower() == word.lower():
                    return place
        return None

    def _in_order(
        self, arguments: tuple[object, ...], keywords: dict[str, object]
    ) -> tuple[object, ...]:
        given = dict(enumerate(arguments))
        for word, value in keywords.items():
            place = self._place_of(word)
            if place is None:
                raise self._misuse(f"it has no parameter {word}")
            if place in given:
                raise self._misuse(f"{word} was given twice")
            given[place] = value
        parameters = self._parameters()
        if len(arguments) > len(parameters) or not parameters:
            count = len(arguments)
            raise self._misuse(f"it was given {count} argument{'s' * (count != 1)}")
        for place, parameter in enumerate(parameters):
            if place not in given and not parameter.optional:
                raise self._misuse(f"{parameter.name} is missing")
        return tuple(given.get(place, OMITTED) for place in range(len(parameters)))

    def _misuse(self, problem: str) -> ArgumentError:
        return ArgumentError(f"cannot call {self._heading()}: {problem}")

    def _heading(self) -> str:
        if isinstance(self._current(), Closure):
            return call_form(self.__name__, self._parameters())
        return f"{self.__name__}(...)"

    @property
    def __signature__(self) -> inspect.Signature:
        declare = inspect.Parameter
        if not isinstance(self._current(), Closure):
            return inspect.Signature([declare("arguments", declare.VAR_POSITIONAL)])
        parameters, optional = [], False
        for name, parameter in zip(_python_names(self._parameters()), self._parameters()):
            optional = optional or parameter.optional  # Python allows no other order
            default = OMITTED if optional else declare.empty
            parameters.append(declare(name, declare.POSITIONAL_OR_KEYWORD, default=default))
        return inspect.Signature(parameters)

    def __get__(self, instance: object, owner: object = None) -> Self:
        return self  # with this, `help()` takes it for a function and shows its own doc

    def __getattr__(self, name: str) -> Any:
        """A name such as `TTest.Array` may continue that of a LAMBDA."""
        if name.startswith("__") or self._siblings is None:
            raise AttributeError(f"{self.__name__} has no attribute {name!r}")
        return getattr(self._siblings, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(dir(self._siblings) if self._siblings else ())]

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        if self._recipe is None:
            raise PylambdaError(
                f"cannot pickle {self._heading()}: it depends on a workbook, on chance or on the "
                "clock, so it could not be made again"
            )
        return _follow, (*self._recipe,)

    def __repr__(self) -> str:
        return f"<LAMBDA {self._heading().removeprefix('LAMBDA')}>"


def takes_keyword(function: Lambda, word: str) -> bool:
    return function._place_of(word) is not None


def _python_names(parameters: Sequence[Parameter]) -> list[str]:
    """`from` is `from_`, and `rate.low` is `rate_low`."""
    names: list[str] = []
    for parameter in parameters:
        name = "".join(c if f"_{c}".isidentifier() else "_" for c in parameter.name)
        if name != parameter.name or keyword.iskeyword(name):
            while keyword.iskeyword(name) or name in (*names, *[p.name for p in parameters]):
                name += "_"
        names.append(name)
    return names


def _follow(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    return function(*arguments)
