"""Every built-in, each declared once by `@builtin` and the annotations of `kinds`."""

import importlib
import pkgutil
from collections.abc import Callable, Mapping
from functools import cache, cached_property
from types import UnionType
from typing import Annotated, Any, NamedTuple, TypeAliasType, get_args, get_origin

from pylambda import functions
from pylambda.functions import calling
from pylambda.functions.kinds import Kind, Mode, Repeat, Sees
from pylambda.syntax.limits import EXCEL_ARGUMENTS
from pylambda.values.arrays import Array, Plane
from pylambda.values.batches import Value
from pylambda.values.context import active
from pylambda.values.references import Ref
from pylambda.values.scalars import Function, Scalar

XLFN = "_xlfn."
XLWS = "_xlfn._xlws."


class Parameter(NamedTuple):
    name: str
    kind: Kind
    optional: bool
    default: Any = None


class Signature(NamedTuple):
    fixed: tuple[Parameter, ...]
    repeated: tuple[Parameter, ...]
    fewest: int
    most: int
    gives_whole: bool  # an array or reference, rather than one value for each element


class Selector(NamedTuple):
    """From the first argument and the number of options, which option is wanted, counted from 1."""

    for_scalar: Callable[[Scalar, int], int]  # raises `Fault` if the result is an error
    for_array: Callable[[Array, int], tuple[Plane, Array]]  # also gives the values for option 0


class Builtin(Function):
    """One of Excel's functions. See `builtin` for the fields."""

    def __init__(self, name: str, body: Callable[..., Any], **options: Any) -> None:
        self._name = name
        self.body = body
        self.prefix: str = options["prefix"]
        self.volatile: bool = options["volatile"]
        self.empty_is_default: bool = options["empty_is_default"]
        self.floats: Callable[..., Any] | None = options["floats"]
        self.quick: Callable[..., Value | None] | None = options["quick"]
        self.shortcut: Callable[[list[Value]], Value | None] | None = options["shortcut"]
        self.ragged: Callable[[list[Value]], Value | None] | None = options["ragged"]
        self.skips_errors: bool = options["skips_errors"]
        self.loops: bool = options["loops"]
        self.calls_back: bool = options["calls_back"]
        self.selector: Selector | None = options["selector"]
        self.exact: tuple[type, ...] = options["exact"]
        self._repeats: int = options["repeats"]
        self.plans: dict[int, calling.Plan] = {}

    @property
    def name(self) -> str:
        return self._name

    @property
    def family(self) -> str:
        return self.body.__module__.split(".")[2]

    @cached_property
    def signature(self) -> Signature:
        """Read from the body on first use, to keep start-up short."""
        code, annotations = self.body.__code__, self.body.__annotations__
        names = code.co_varnames[: code.co_argcount]
        defaults = dict(zip(reversed(names), reversed(self.body.__defaults__ or ())))
        fixed = tuple(
            Parameter(name, _kind_in(annotations[name]), name in defaults, defaults.get(name))
            for name in names
        )
        repeated: tuple[Parameter, ...] = ()
        if code.co_flags & _HAS_STAR_ARGUMENTS:
            name = code.co_varnames[code.co_argcount + code.co_kwonlyargcount]
            kind = _kind_in(annotations[name])
            kinds = map(_kind_in, kind.kinds) if isinstance(kind, Repeat) else [kind]
            repeated = tuple(Parameter(name, each, False) for each in kinds)
        fewest = len(fixed) - len(defaults)
        if repeated and self._repeats:
            fewest = len(fixed) + self._repeats * len(repeated)
        most = EXCEL_ARGUMENTS if repeated else len(fixed)
        return Signature(fixed, repeated, fewest, most, _is_whole(annotations["return"]))

    def parameter(self, position: int) -> Parameter:
        fixed, repeated = self.signature[:2]
        if position < len(fixed):
            return fixed[position]
        return repeated[(position - len(fixed)) % len(repeated)]

    def is_elementwise(self, count: int) -> bool:
        """Whether, with this many arguments, it gives one value for each element of them."""
        modes = {self.parameter(position).kind.mode for position in range(count)}
        return modes <= {Mode.EACH, Mode.VECTOR} and not self.signature.gives_whole

    @cached_property
    def refuses_ranges(self) -> bool:
        return any([p.kind.refuses_ranges for p in self.signature.fixed + self.signature.repeated])

    @cached_property
    def takes_cells(self) -> bool:
        """Whether an array of numbers is as good as so many arguments, as for SUM."""
        fixed, repeated = self.signature[:2]
        return (
            self.floats is not None
            and not fixed
            and [p.kind.sees for p in repeated] == [Sees.RANGE]
        )

    def accepts(self, count: int) -> bool:
        fixed, repeated, fewest, most, _ = self.signature
        whole_groups = not repeated or max(count - len(fixed), 0) % len(repeated) == 0
        return fewest <= count <= most and whole_groups

    def call(self, arguments: list[Value], depth: int | None = None) -> Value:
        # Loops over lanes come this way, and may be long.
        if (context := active.context) is not None and context.deadline is not None:
            context.check_time()
        return calling.call(self, arguments)

    def __repr__(self) -> str:
        return f"Builtin({self._name})"


_HAS_STAR_ARGUMENTS = 0x04
_BUILTINS: dict[str, Builtin] = {}


def _kind_in(annotation: Any) -> Any:
    if get_origin(annotation) is not Annotated:  # `Num | None`
        annotation = get_args(annotation)[0]
    return annotation.__metadata__[-1]


def _is_whole(result: Any) -> bool:
    """Whether an array or reference is among its types. `Cells` and the other kinds are not."""
    if isinstance(result, TypeAliasType):
        return _is_whole(result.__value__)
    if isinstance(result, UnionType):
        return any(map(_is_whole, get_args(result)))
    return result in (Array, Ref)


def builtin[Body: Callable[..., Any]](
    name: str,
    prefix: str = "",
    *,
    volatile: bool = False,
    empty_is_default: bool | None = None,
    repeats: int = 1,
    skips_errors: bool = False,
    loops: bool = False,
    calls_back: bool = False,
    selector: Selector | None = None,
    floats: Callable[..., Any] | None = None,
    exact: tuple[type, ...] = (),
    quick: Callable[..., Value | None] | None = None,
    shortcut: Callable[[list[Value]], Value | None] | None = None,
    ragged: Callable[[list[Value]], Value | None] | None = None,
) -> Callable[[Body], Body]:
    """Declare a built-in. Stack the decorator to give one body several names.

    prefix: what Excel stores before the name: "", `XLFN` or `XLWS`.
    volatile: the result may differ each time, as RAND's does. It is never batched or reused.
    empty_is_default: whether an empty optional argument takes its default rather than being a
        blank. Unless given, that holds for the functions with a prefix.
    repeats: how many times `*arguments` must occur at least.
    skips_errors: it takes cells as SUM does, but an error among them is not its result.
    loops: it calls a LAMBDA as MAP does, and takes one that has captured a batch.
    calls_back: it calls functions that it is given in some other way, as GROUPBY does.
    selector: its first argument picks among the others, as IF's does, and only those need run.
    floats: the same function for arguments that are all plain numbers, where that is much quicker.
        Raising ArithmeticError, ValueError or TypeError, or giving NaN, defers to the body.
    exact: the types of scalars that the body takes as they are, giving a finished scalar.
    quick: tried first, on the raw arguments, for the usual call, where overhead would outweigh
        the work. None defers. It raises nothing, and makes no array that holds new errors, or
        that is both large and larger than its arguments.
    shortcut: tried next, on the list of raw arguments (never ragged ones), for forms that the
        kinds cannot express quickly, such as INDEX with a batch of positions. None defers.
    ragged: the same for arguments of which some are ragged, before they are cut into parts.
    """

    def declare(body: Body) -> Body:
        assert name not in _BUILTINS, f"{name} is declared twice"
        _BUILTINS[name] = Builtin(
            name,
            body,
            prefix=prefix,
            volatile=volatile,
            empty_is_default=bool(prefix) if empty_is_default is None else empty_is_default,
            repeats=repeats,
            skips_errors=skips_errors,
            loops=loops,
            calls_back=calls_back,
            selector=selector,
            floats=floats,
            exact=exact,
            quick=quick,
            shortcut=shortcut,
            ragged=ragged,
        )
        return body

    return declare


@cache
def unlisted(body: Callable[..., Any]) -> Builtin:
    """A body that is called as a built-in is, but has no name in formulas."""
    return Builtin(body.__name__, body, prefix="", **(builtin.__kwdefaults__ or {}))


def declared(name: str) -> Builtin:
    """A built-in, or an operator by its sign, whose module has been imported."""
    return _BUILTINS[name]


@cache
def builtins() -> Mapping[str, Builtin]:
    """All of them, by upper-case name."""
    for module in pkgutil.walk_packages(functions.__path__, f"{functions.__name__}."):
        importlib.import_module(module.name)
    return {name: found for name, found in _BUILTINS.items() if name[0].isupper()}


def find(name: str) -> Builtin | None:
    name = name.upper()
    return _BUILTINS.get(name) or builtins().get(name)


def prefix_of(name: str) -> str | None:
    """A built-in's stored prefix, or None if there is no such built-in."""
    found = find(name)
    return None if found is None else found.prefix
