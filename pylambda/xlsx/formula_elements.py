"""The `<f>` element of each formula on a sheet: the file's own, unless the formula was edited."""

from collections import defaultdict
from collections.abc import Container
from itertools import count
from typing import NamedTuple

from pylambda.exceptions import PylambdaError
from pylambda.functions.registry import prefix_of
from pylambda.syntax.addresses import cell_name, quote_sheet
from pylambda.syntax.nodes import Lambda, Let, Name, Node, Unary
from pylambda.syntax.walk import walk
from pylambda.values.references import ROW_STRIDE
from pylambda.workbook import Area, CellFormula, Entry, Model, Worksheet
from pylambda.workbook.intersection import needs_array
from pylambda.workbook.stencils import Stencil
from pylambda.xlsx import markup
from pylambda.xlsx.metadata import Metadata
from pylambda.xlsx.reading import LoadedSheet
from pylambda.xlsx.sheet_xml import area, attributes_of, has_text, split_formula
from pylambda.xlsx.spelling import stored_text
from pylambda.xlsx.styles import Styles


class Shared(NamedTuple):
    """What the sheets of one save have in common."""

    model: Model
    defined: Container[str]  # its names and tables, in capitals
    metadata: Metadata
    styles: Styles


class FormulaElements:
    """Cells are known by their keys, as in `SheetXml.keys`."""

    def __init__(self, shared: Shared, sheet: Worksheet, loaded: LoadedSheet) -> None:
        self._shared = shared
        self._sheet = sheet
        current = {row * ROW_STRIDE + column: each for row, column, each in sheet.formulas()}
        self.elements: dict[int, tuple[str, str]] = {}  # each with its cell's `cm` attribute
        # The cells whose element is new, changed or gone.
        self.edited = {key for key, old in loaded.formulas.items() if current.get(key) is not old}
        self._keep(loaded)
        runs = defaultdict(list)
        for key in sorted(current.keys() - self.elements.keys()):
            runs[current[key]].append(key)
        taken = {_group(each) for each in set(loaded.xml.formulas) if each} if runs else ()
        self._groups = (str(number) for number in count() if str(number) not in taken)
        for formula, keys in runs.items():
            self.edited.update(keys)
            if not (formula.entry is Entry.ORDINARY and self._share(formula, keys)):
                self._write(formula, keys)

    def _keep(self, loaded: LoadedSheet) -> None:
        lost_groups = set()
        for index, key, element in loaded.xml.formula_cells():
            if key in self.edited:
                if has_text(element):
                    lost_groups.add(_group(element))
            elif key in loaded.formulas:
                marker = ""
                if ' t="array"' in element:
                    element = self._resized(key, element)
                    if number := attributes_of(loaded.xml.attributes[index]).get("cm"):
                        marker = f' cm="{number}"'
                self.elements[key] = element, marker
            elif ' t="' not in element:  # the mark of a cell in a volatile spill
                row, column = divmod(key, ROW_STRIDE)
                if self._sheet.anchor_of(row, column) != (row, column):
                    self.elements[key] = element, ""
                else:
                    self.edited.add(key)
        if lost_groups := lost_groups - {None}:  # their text stood in a cell that was edited
            kept = self.elements.items()
            self.elements = {key: each for key, each in kept if _group(each[0]) not in lost_groups}

    def _resized(self, key: int, element: str) -> str:
        filled = self._sheet.result_area(*divmod(key, ROW_STRIDE))
        saved = split_formula(element)[0].get("ref")
        if saved is None or area(saved) == filled:
            return element
        self.edited.add(key)
        return element.replace(f' ref="{saved}"', f' ref="{filled}"', 1)

    def _share(self, formula: CellFormula, keys: list[int]) -> bool:
        """Write the text once, if the cells fill a rectangle."""
        columns = [key % ROW_STRIDE for key in keys]
        block = Area(keys[0] // ROW_STRIDE, min(columns), keys[-1] // ROW_STRIDE, max(columns))
        if block.is_cell or block.shape[0] * block.shape[1] != len(keys):
            return False
        text = markup.to_content(self._stored(self._node(formula, block.top, block.left)))
        group = next(self._groups)
        self.elements.update(dict.fromkeys(keys, (f'<f t="shared" si="{group}"/>', "")))
        self.elements[keys[0]] = f'<f t="shared" ref="{block}" si="{group}">{text}</f>', ""
        return True

    def _write(self, formula: CellFormula, keys: list[int]) -> None:
        stencils: dict[int, Stencil] = {}
        is_array = formula.entry is Entry.ARRAY
        for key in keys:
            row, column = divmod(key, ROW_STRIDE)
            text = stencils[column].at(row, column) if column in stencils else None
            if text is None:
                node = self._node(formula, row, column)
                text = self._stored(node)
                if len(keys) > 1:
                    stencils[column] = Stencil(text, row, column)
                if formula.entry is Entry.DYNAMIC:
                    is_array = _is_modern(node) or needs_array(
                        node, self._shared.model, self._sheet
                    )
            text, filled = markup.to_content(text), self._sheet.result_area(row, column)
            if filled.is_cell and not is_array:
                self.elements[key] = f"<f>{text}</f>", ""
            else:
                dynamic = formula.entry is Entry.DYNAMIC
                marker = f' cm="{self._shared.metadata.dynamic_record()}"' if dynamic else ""
                self.elements[key] = f'<f t="array" ref="{filled}">{text}</f>', marker

    def _node(self, formula: CellFormula, row: int, column: int) -> Node:
        node = formula.node_at(row, column)
        if node is None:
            raise PylambdaError(
                f"cannot save {quote_sheet(self._sheet.name)}!{cell_name(row, column)}: "
                "it shares a formula that does not parse with a cell that was edited"
            )
        return node

    def _stored(self, node: Node) -> str:
        return stored_text(node, self._shared.defined)


def _is_modern(formula: Node) -> bool:
    """Whether it has LAMBDA, LET, `@`, `#` or a defined name. These are safest as an array."""
    return any(
        isinstance(node, Lambda | Let)
        or (isinstance(node, Unary) and node.operator in "@#")
        or (isinstance(node, Name) and prefix_of(node.name) is None)
        for node in walk(formula)
    )


def _group(element: str) -> str | None:
    """The number of the shared formula that the element belongs to."""
    return split_formula(element)[0].get("si") if ' t="shared"' in element else None
