"""What a recipe holds. Each field is a key of the TOML file; docs/recipes.md explains them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Final, Literal

from pylambda.exceptions import PylambdaError

type Constant = float | str | bool
type FeatureForm = Literal["numbers", "categories", "any", "baskets"]
type TargetForm = Literal["number", "classes", "two classes", "optional", "none"]

MODEL_TABLE: Final = "Data"
_NOT_A_KEY: Final = {"internal": True}


@dataclass(frozen=True, kw_only=True)
class Entry:
    where: str = field(default="", metadata=_NOT_A_KEY)  # the file and the entry, for messages

    def error(self, key: str, message: str) -> PylambdaError:
        return PylambdaError(f"{self.where}: {key}: {message}")


@dataclass(frozen=True, kw_only=True)
class DataFile(Entry):
    file: Path
    credit: str = ""
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    dates: Literal["dmy", "mdy"] | None = None
    header: bool | None = None


@dataclass(frozen=True, kw_only=True)
class PlainTable(DataFile):
    """A table that goes into the workbook as it is."""

    name: str
    columns: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ModelData(DataFile):
    """The table that is made fit for a model, and that `--data` replaces."""

    target: str | None = None
    features: tuple[str, ...] = ()
    features_as: FeatureForm = "numbers"
    target_as: TargetForm = "optional"
    min_rows: int = 2
    rows_per_feature: float = 0
    is_replaced: bool = field(default=False, metadata=_NOT_A_KEY)


@dataclass(frozen=True, kw_only=True)
class Input(Entry):
    name: str
    value: Constant
    title: str = ""
    note: str = ""
    format: str = "General"
    min: float | None = None
    max: float | None = None
    whole: bool = False
    choices: tuple[Constant, ...] = ()
    suggest: str | None = None
    retry: tuple[Constant, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Calculation(Entry):
    title: str
    formula: str
    name: str | None = None
    note: str = ""


@dataclass(frozen=True, kw_only=True)
class Figure(Calculation):
    """A single value, on the first sheet."""

    format: str | None = None


@dataclass(frozen=True, kw_only=True)
class Result(Calculation):
    """An array, in columns of its own."""

    sheet: str = "Results"
    header: bool | str | tuple[str, ...] = False
    format: str | tuple[str, ...] = ()
    spare_columns: int | None = None


@dataclass(frozen=True, kw_only=True)
class Series(Entry):
    x: str
    y: str
    name: str = ""
    style: Literal["points", "marks", "line", "curve", "guide", "bars"] = "points"
    group: str | None = None


@dataclass(frozen=True, kw_only=True)
class Chart(Entry):
    title: str
    series: tuple[Series, ...]
    x_title: str = ""
    y_title: str = ""
    x_range: tuple[float, ...] = ()
    y_range: tuple[float, ...] = ()
    bars: int | None = None

    @property
    def has_bars(self) -> bool:
        return self.series[0].style == "bars"


@dataclass(frozen=True, kw_only=True)
class Recipe(Entry):
    title: str = ""
    notes: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    include: tuple[Path, ...] = ()
    libraries: tuple[Path, ...] = ()
    module: bool = False
    catalogue: bool = False
    sheets: tuple[str, ...] = ()
    data: ModelData | None = None
    table: tuple[PlainTable, ...] = ()
    input: tuple[Input, ...] = ()
    figure: tuple[Figure, ...] = ()
    result: tuple[Result, ...] = ()
    chart: tuple[Chart, ...] = ()

    @property
    def path(self) -> Path:
        return Path(self.where)

    @property
    def calculations(self) -> list[Calculation]:
        return [*self.result, *self.figure]

    @property
    def data_files(self) -> list[DataFile]:
        return [*([self.data] if self.data else []), *self.table]
