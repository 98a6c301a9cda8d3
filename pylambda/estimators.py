"""scikit-learn estimators whose models are pairs of LAMBDAs. Importing this needs scikit-learn."""

from typing import Any, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from pylambda.exceptions import PylambdaError
from pylambda.library.callables import Lambda, takes_keyword
from pylambda.library.conversion import from_python
from pylambda.values.arrays import Array, Floats, Indexes, Plane
from pylambda.values.coercion import as_array, number_to_text
from pylambda.values.errors import NA, ExcelError
from pylambda.values.scalars import describe

__all__ = [
    "LambdaClassifier",
    "LambdaClusterer",
    "LambdaRegressor",
    "LambdaTransformer",
    "ModelError",
]


class ModelError(PylambdaError, ValueError):
    """A model's LAMBDAs gave an Excel error, or do not fit their use."""


class _LambdaEstimator(BaseEstimator):  # type: ignore[misc]
    """`fitter(X, y)` gives a model, and `predictor(X, model)` a row for each row of X.

    Without a fitter, it is `predictor(X, training_X, training_y)`. Each other keyword goes to the
    LAMBDAs that have a parameter of that name, unless it is None.
    """

    _supervised = True

    def __init__(self, fitter: Lambda | None, predictor: Lambda, **parameters: object) -> None:
        self.fitter = fitter
        self.predictor = predictor
        self._parameters = parameters

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {**super().get_params(deep=False), **self._parameters}

    def set_params(self, **parameters: Any) -> Self:
        own = self._get_param_names()
        super().set_params(**{name: parameters.pop(name) for name in own if name in parameters})
        self._check(parameters)
        self._parameters = self._parameters | parameters
        return self

    def fit(self, X: Any, y: Any = None) -> Self:
        self._check(self._parameters)
        validate_data(self, X, y, skip_check_array=True)
        data = [X, self._target(y)] if self._supervised else [X]
        if self._supervised and _rows(X) != _rows(y):
            raise ModelError(f"X has {_rows(X):,} rows, but y has {_rows(y):,}")
        if self.fitter is None:
            self.model_ = tuple(as_array(from_python(each)).objects() for each in data)
            return self
        model = self._call(self.fitter, *data)
        cells = np.ravel(np.array(model, object)).tolist()
        errors = [cell for cell in cells if type(cell) is ExcelError]
        # Stacking pads a table with #N/A, so a model may well hold some.
        if len(errors) < len(cells):
            errors = [error for error in errors if error.code != NA]
        if errors:
            raise ModelError(f"{self.fitter.__name__} gave {errors[0]}: {errors[0].reason}")
        self.model_ = model
        return self

    def _target(self, y: Any) -> Any:
        return y

    def _check(self, parameters: dict[str, object]) -> None:
        own = {name: getattr(self, name) for name in self._get_param_names()}
        for name, function in own.items():
            if not isinstance(function, Lambda) and (function is not None or name == "predictor"):
                raise ModelError(f"{name} must be a LAMBDA of a library, not {function!r}")
        functions = [function for function in own.values() if function is not None]
        for name in parameters:
            if not any(takes_keyword(function, name) for function in functions):
                raise ModelError(f"{name} is no parameter of {' or '.join(map(repr, functions))}")

    def _call(self, function: Lambda, *arguments: object) -> Any:
        keywords = {
            name: value
            for name, value in self._parameters.items()
            if value is not None and takes_keyword(function, name)
        }
        return function(*arguments, **keywords)

    def _apply(self, function: Lambda, X: Any, header_rows: int = 0) -> Plane:
        check_is_fitted(self, "model_")
        validate_data(self, X, reset=False, skip_check_array=True)
        result = self._call(function, X, *(self.model_ if self.fitter is None else [self.model_]))
        table = result if isinstance(result, np.ndarray) else np.full((1, 1), result, object)
        if table.dtype == object:
            for at, cell in enumerate(table.ravel().tolist()):
                if type(cell) is ExcelError:
                    row = at // table.shape[1] + 1 - header_rows
                    where = f" for row {row}" if row > 0 and table.size > 1 else ""
                    raise ModelError(f"{function.__name__} gave {cell}{where}: {cell.reason}")
        if len(table) - header_rows != _rows(X):
            raise ModelError(
                f"{function.__name__} gave {len(table):,} rows for {_rows(X):,} observations"
                + " and a header" * header_rows
            )
        return table

    def _column(self, table: Plane) -> Plane:
        if table.shape[1] != 1:
            raise ModelError(f"{self.predictor.__name__} gave {table.shape[1]} columns, not 1")
        return table[:, 0]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags


class LambdaRegressor(RegressorMixin, _LambdaEstimator):  # type: ignore[misc]
    """`fitter(X, y)` gives a model, and `predictor(X, model)` a number for each row."""

    def predict(self, X: Any) -> Floats:
        table = _numbers(self._apply(self.predictor, X), self.predictor)
        return table[:, 0] if table.shape[1] == 1 else table


class LambdaClassifier(ClassifierMixin, _LambdaEstimator):  # type: ignore[misc]
    """`fitter(X, y)` gives a model, and `predictor(X, model)` a class for each row.

    `probabilities(X, model)`, if given, has a column for each class, under a header of classes.
    """

    def __init__(
        self,
        fitter: Lambda | None,
        predictor: Lambda,
        probabilities: Lambda | None = None,
        **parameters: object,
    ) -> None:
        super().__init__(fitter, predictor, **parameters)
        self.probabilities = probabilities

    def predict(self, X: Any) -> Plane:
        places = self._places(self._column(self._apply(self.predictor, X)), self.predictor)
        labels: Plane = self.classes_[places]
        return labels

    @available_if(lambda self: self.probabilities is not None)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        assert self.probabilities is not None
        table = self._apply(self.probabilities, X, header_rows=1)
        shares = np.zeros((len(table) - 1, len(self.classes_)))
        places = self._places(table[0], self.probabilities)
        shares[:, places] = _numbers(table[1:], self.probabilities)
        return shares

    def _target(self, y: Any) -> Plane:
        """The labels as cells, or numbers from 1 if Excel could not tell them apart."""
        labels = column_or_1d(y, warn=True)
        if labels.dtype.kind == "f":
            check_classification_targets(labels)
        try:
            self.classes_, places = np.unique(labels, return_inverse=True)
        except TypeError:
            raise ModelError("the classes must all be of one type, with none missing") from None
        cells = as_array(from_python(self.classes_)).cells()
        if len({_as_compared(cell) for cell in cells} - {None, ""}) < len(cells):
            cells = Array(np.arange(1.0, len(cells) + 1)[None]).cells()
        self._place_of = {_as_compared(cell): place for place, cell in enumerate(cells)}
        encoded: Plane = np.array(cells, object).take(places)
        return encoded

    def _places(self, cells: Plane, source: Lambda) -> Indexes:
        given = cells.tolist()
        places = {cell: self._place_of.get(_as_compared(cell)) for cell in set(given)}
        for cell, place in places.items():
            if place is None:
                raise ModelError(f"{source.__name__} gave {describe(cell)}, which is not a class")
        return np.array([places[cell] for cell in given], np.intp)


class LambdaClusterer(ClusterMixin, _LambdaEstimator):  # type: ignore[misc]
    """`fitter(X)` gives a model, and `predictor(X, model)` each row's cluster, counted from 1.

    The labels count from 0, as scikit-learn's do.
    """

    _supervised = False

    def fit(self, X: Any, y: Any = None) -> Self:
        self.labels_ = super().fit(X).predict(X)
        return self

    def predict(self, X: Any) -> Indexes:
        numbers = _numbers(self._column(self._apply(self.predictor, X)), self.predictor)
        if (numbers % 1).any():
            raise ModelError(f"{self.predictor.__name__} must give whole cluster numbers")
        return numbers.astype(np.intp) - 1


class LambdaTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _LambdaEstimator):  # type: ignore[misc]
    """`fitter(X)` gives a model, and `predictor(X, model)` a new row for each row."""

    _supervised = False

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Plane:
        table = super().fit(X)._apply(self.predictor, X)
        self._n_features_out = table.shape[1]
        return _typed(table)

    def transform(self, X: Any) -> Plane:
        return _typed(self._apply(self.predictor, X))


def _rows(data: Any) -> int:
    rows: int = data.shape[0] if hasattr(data, "shape") else len(data)
    return rows


def _typed(table: Plane) -> Plane:
    if table.dtype == object and set(map(type, table.flat)) == {float}:
        return table.astype(np.float64)
    return table


def _numbers(table: Plane, source: Lambda) -> Floats:
    if table.dtype == object:
        for cell in table.flat:
            if not isinstance(cell, float | bool):
                raise ModelError(f"{source.__name__} gave {describe(cell)} in place of a number")
    return table.astype(np.float64, copy=False)


def _as_compared(cell: object) -> object:
    """Excel ignores the case of text, and a number's digits after the fifteenth."""
    if type(cell) is float:
        return float(number_to_text(cell))
    return cell.casefold() if type(cell) is str else cell
