"""A workbook as we compute it, against the values that another program gave its cells."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import product
from typing import NamedTuple

from pylambda.functions.registry import find
from pylambda.syntax import free_names
from pylambda.syntax.addresses import cell_name, quote_sheet
from pylambda.syntax.nodes import Node
from pylambda.values.scalars import Scalar
from pylambda.workbook import Area, CellFormula, Model, Problem, Worksheet
from pylambda.workbook.areas import AreaIndex
from pylambda.xlsx.cell_values import ValueReader
from pylambda.xlsx.manifest import Manifest
from pylambda.xlsx.metadata import Metadata
from pylambda.xlsx.package import File, Package
from pylambda.xlsx.sheet_xml import SheetXml

type SheetValues = Mapping[tuple[int, int], Scalar]  # by row and column; blanks left out
type Values = Mapping[str, SheetValues]  # by sheet name


class Difference(NamedTuple):
    """A formula whose result differs. `ours` and `theirs` are the values at `at`."""

    cell: str
    formula: str
    at: str  # the first cell of the result that differs
    ours: Scalar
    theirs: Scalar
    cells: int  # how many differ
    inherited: bool  # whether it reads another formula that differs


class Comparison(NamedTuple):
    compared: int
    differences: list[Difference]  # first those where a difference begins
    volatile: list[str]  # cells that differ by chance or by the clock, and so are no differences
    without_value: list[str]  # formulas for which the other side has no value
    problems: list[Problem]  # what we cannot compute


def saved_values(file: File) -> Values:
    """Every value in a workbook, as the program that saved it left them."""
    manifest = Manifest(Package.open(file))
    reader = ValueReader(manifest, Metadata(manifest))
    values = {}
    for name, kind, part in manifest.sheets:
        if kind == "worksheet":
            with manifest.package.reading(part):
                xml = SheetXml(manifest.package.read(part))
                cells = zip(zip(xml.rows.tolist(), xml.columns.tolist()), reader.values(xml))
                values[name] = {cell: value for cell, value in cells if value is not None}
    return values


def compare(model: Model, theirs: Values, *, tolerance: float = 1e-9) -> Comparison:
    """Recalculate `model` and compare each formula's result. `tolerance` is relative."""
    model.recalculate()
    problems = model.problems()
    uncomputed = {problem.cell for problem in problems}
    compared, without_value, found = 0, [], []
    for sheet in model.sheets():
        values = theirs.get(sheet.name, {})
        ours = {(row, column): value for row, column, value in zip(*sheet.cells())}
        for row, column, formula in sheet.formulas():
            if uncomputed and _address(sheet, row, column) in uncomputed:
                continue
            if (row, column) not in values:
                without_value.append(_address(sheet, row, column))
                continue
            compared += 1
            area = sheet.result_area(row, column).joined(sheet.saved_area(row, column))
            wrong = [
                at for at in _cells(area) if not _same(ours.get(at), values.get(at), tolerance)
            ]
            if wrong:
                difference = Difference(
                    _address(sheet, row, column),
                    formula.typed_at(row, column),
                    _address(sheet, *wrong[0]),
                    ours.get(wrong[0]),
                    values.get(wrong[0]),
                    len(wrong),
                    inherited=False,
                )
                found.append(_Found(sheet, area, formula, difference))
    differences, volatile = _traced(model, found)
    return Comparison(compared, differences, volatile, without_value, problems)


class _Found(NamedTuple):
    sheet: Worksheet
    area: Area
    formula: CellFormula
    difference: Difference


def _traced(model: Model, found: list[_Found]) -> tuple[list[Difference], list[str]]:
    """The differences with their origins first, and the cells that volatile functions explain."""
    readers: dict[object, AreaIndex[tuple[int, int]]] = defaultdict(AreaIndex)
    reads = []
    for number, (sheet, area, _, _) in enumerate(found):
        refs = model.precedents(sheet, area.top, area.left)
        reads.append([(ref.sheet, Area(ref.top, ref.left, ref.bottom, ref.right)) for ref in refs])
        for place, (source, read) in enumerate(reads[-1]):
            readers[source].add((number, place), read)

    def reached_from(number: int) -> Iterator[int]:
        """The other differences that read this one. Each reading is reported once in all."""
        sheet, area, _, _ = found[number]
        for reading, read in readers[sheet].overlapping(area).items():
            if reading[0] != number:
                readers[sheet].remove(reading, read)
                yield reading[0]

    volatility = _Volatility(model)
    pending = [number for number, each in enumerate(found) if volatility.of(each.formula.node)]
    volatile = set(pending)
    while pending:
        fresh = set(reached_from(pending.pop())) - volatile
        volatile |= fresh
        pending += fresh
    real = [number for number in range(len(found)) if number not in volatile]
    heirs = {heir for number in real for heir in reached_from(number)}
    differences = [found[n].difference._replace(inherited=n in heirs) for n in real]
    differences.sort(key=lambda difference: difference.inherited)
    return differences, [found[number].difference.cell for number in sorted(volatile)]


class _Volatility:
    """Whether a formula reaches a function such as RAND or NOW, also through names."""

    def __init__(self, model: Model) -> None:
        self._definitions = defaultdict(list)
        for name in model.defined_names():
            if name.node is not None:
                self._definitions[name.name.upper()].append(name.node)
        self._names: dict[int, set[str]] = {}

    def of(self, formula: Node | None) -> bool:
        pending = [formula] if formula else []
        seen: set[str] = set()
        while pending:
            node = pending.pop()
            if id(node) not in self._names:
                self._names[id(node)] = {name.name.upper() for name in free_names(node)}
            for name in self._names[id(node)] - seen:
                if (builtin := find(name)) and builtin.volatile:
                    return True
                seen.add(name)
                pending += self._definitions.get(name, ())
        return False


def _cells(area: Area) -> Iterator[tuple[int, int]]:
    return product(range(area.top, area.bottom + 1), range(area.left, area.right + 1))


def _address(sheet: Worksheet, row: int, column: int) -> str:
    return f"{quote_sheet(sheet.name)}!{cell_name(row, column)}"


def _same(ours: Scalar, theirs: Scalar, tolerance: float) -> bool:
    if type(ours) is float and type(theirs) is float:
        return math.isclose(ours, theirs, rel_tol=tolerance, abs_tol=tolerance / 1000)
    return (type(ours) is type(theirs) and ours == theirs) or (ours == "" and theirs is None)
