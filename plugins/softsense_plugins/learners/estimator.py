"""scikit-learn's estimator conventions, without the second that importing it takes."""

import inspect
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from copy import deepcopy
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softsense.columns import Floats, Ints, factorise
from softsense.errors import SoftsenseError, did_you_mean

STATE_VERSION = 1
FOLDS = 5
_WORTH_A_THREAD = 8192


def require(holds: object, message: str) -> None:
    if not holds:
        raise SoftsenseError(message)


def numbers(values: ArrayLike, name: str) -> Floats:
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise SoftsenseError(f"{name} must hold numbers only: {error}.") from error


def complete(table: Floats, name: str) -> Floats:
    """The table itself, once it is known to have no gaps."""
    if not np.isfinite(table).all():
        row, column = np.argwhere(~np.isfinite(table))[0]
        raise SoftsenseError(f"{name}[{row}, {column}] is {table[row, column]}. Leave out incomplete rows.")
    return table


def spread(deviation: Floats, level: Floats) -> Floats:
    """What to divide each column by. A constant column, whose deviation is rounding alone, takes its size."""
    size = np.abs(level)
    return np.where(deviation > 1e-12 * size, deviation, np.maximum(size, 1.0))


def folds_of(groups: Ints | None, rows: int) -> Ints:
    """Deal the groups into folds, or else 25 runs of rows, since neighbours in time are near copies."""
    return (np.arange(rows) * min(25, rows) // rows if groups is None else groups) % FOLDS


def group_codes(groups: ArrayLike | None, rows: int) -> Ints | None:
    """Groups numbered from 0, or None where there are not two to compare."""
    if groups is None:
        return None
    column = np.asarray(groups)
    require(column.shape == (rows,), f"groups must have one value for each of the {rows} rows.")
    names, codes = factorise(column.astype(str))
    return codes if len(names) > 1 else None


class Estimator:
    """The constructor stores parameters. What is learnt goes in attributes that end in an underscore."""

    role: ClassVar[str]
    for_updates: ClassVar[tuple[str, ...]] = ()
    """What was learnt that prediction does not need."""
    n_features_in_: int
    offset_: Floats
    scale_: Floats

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        known = self.get_params()
        for name, value in params.items():
            require(
                name in known, f"{type(self).__name__} has no parameter {name!r}.{did_you_mean(name, known)}"
            )
            setattr(self, name, value)
        return self

    def state(self) -> dict[str, Any]:
        """The parameters and all that was learnt, as plain data and arrays."""
        learnt = {name: value for name, value in vars(self).items() if name.endswith("_")}
        kind = {"learner": type(self).__name__, "version": STATE_VERSION}
        return deepcopy({**kind, "params": self.get_params(), "learnt": learnt})

    def compact_state(self) -> dict[str, Any]:
        """`state()` with enough to predict, for a model file."""
        state = self.state()
        state["learnt"] |= dict.fromkeys(self.for_updates)
        return state

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """The learner that `state()` or `compact_state()` described."""
        try:
            kind, version = state["learner"], state["version"]
            learner = cls(**state["params"])
            vars(learner).update(deepcopy(state["learnt"]))
            known = kind == cls.__name__ and version == STATE_VERSION
            if known and learner.__sklearn_is_fitted__():
                learner.predict(learner.offset_[None])
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise SoftsenseError(
                f"The stored {cls.__name__} is damaged or from a newer softsense ({error!r}). Train it again."
            ) from error
        require(
            known,
            f"The stored learner is {kind} version {version}, not {cls.__name__} version {STATE_VERSION}. "
            "Upgrade softsense, or train it again.",
        )
        return learner

    def predict(self, X: ArrayLike) -> Any:
        raise NotImplementedError

    def __repr__(self) -> str:
        defaults = type(self)().get_params()
        changed = (f"{k}={v!r}" for k, v in self.get_params().items() if repr(v) != repr(defaults[k]))
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_features_in_")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, RegressorTags, Tags, TargetTags

        regressor = self.role == "regressor"
        return Tags(
            estimator_type=self.role,
            target_tags=TargetTags(required=True, multi_output=regressor),
            regressor_tags=RegressorTags() if regressor else None,
            classifier_tags=None if regressor else ClassifierTags(),
        )

    def _training_inputs(self, X: ArrayLike, targets: int) -> Floats:
        inputs = numbers(X, "X")
        require(
            inputs.ndim == 2 and inputs.size,
            f"X must be a table of at least one row and one input, but its shape is {inputs.shape}.",
        )
        require(len(inputs) == targets, f"X has {len(inputs)} rows and y has {targets}. They must match.")
        return complete(inputs, "X")

    def _name_inputs(self, X: ArrayLike) -> None:
        """Remember a data frame's columns, so that another order is refused later."""
        vars(self).pop("feature_names_in_", None)
        if hasattr(X, "columns"):
            self.feature_names_in_ = np.array([str(name) for name in X.columns], dtype=object)

    def _standardise(self, inputs: Floats) -> Floats:
        self.offset_ = inputs.mean(axis=0)
        self.scale_ = spread(inputs.std(axis=0), self.offset_)
        return self._scaled(inputs)

    def _inputs(self, X: ArrayLike) -> Floats:
        if not self.__sklearn_is_fitted__():
            raise SoftsenseError(f"This {type(self).__name__} has learnt nothing yet. Call fit first.")
        inputs = numbers(X, "X")
        if inputs.ndim != 2 or inputs.shape[1] != self.n_features_in_:
            raise SoftsenseError(
                f"X must be a table of {self.n_features_in_} inputs a row, as in training, "
                f"but its shape is {inputs.shape}."
            )
        if hasattr(X, "columns") and hasattr(self, "feature_names_in_"):
            names = self.feature_names_in_.tolist()
            require(list(map(str, X.columns)) == names, f"X must have the columns {names}, in that order.")
        return inputs

    def _scaled(self, inputs: Floats) -> Floats:
        return (inputs - self.offset_) / self.scale_


class Regressor(Estimator):
    """Subclasses see y as a table, and predict a chunk of scaled rows at a time."""

    role = "regressor"
    chunk_rows: ClassVar[int] = 256
    """Few enough that a chunk's activations stay in the processor's cache."""
    splits_work: ClassVar[bool] = False
    """Whether a second thread helps: only where a chunk's time is spent outside the interpreter's lock."""

    n_outputs_: int
    flat_: bool

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn afresh. Rows of one group (a core, a county) are held out together in any search."""
        inputs, targets, flat = self._training(X, y)
        self._start(inputs, targets, flat, group_codes(groups, len(inputs)))
        self._name_inputs(X)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """One estimate a row, shaped as y was. A row with a NaN input gives NaN."""
        inputs = self._inputs(X)
        if not self.splits_work or len(inputs) < _WORTH_A_THREAD:
            estimates = self._predict_chunks(inputs)
        else:
            half = len(inputs) // (2 * self.chunk_rows) * self.chunk_rows
            with ThreadPoolExecutor(1) as pool:
                first = pool.submit(copy_context().run, self._predict_chunks, inputs[:half])
                second = self._predict_chunks(inputs[half:])
                estimates = np.concatenate([first.result(), second])
        return estimates[:, 0] if self.flat_ else estimates

    def _predict_chunks(self, inputs: Floats) -> Floats:
        estimates = np.empty((len(inputs), self.n_outputs_))
        for start in range(0, len(inputs), self.chunk_rows):
            rows = slice(start, start + self.chunk_rows)
            estimates[rows] = self._predict(self._scaled(inputs[rows]))
        return estimates

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """R², averaged over the outputs."""
        from sklearn.metrics import r2_score

        return float(r2_score(y, self.predict(X)))

    def _training(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats, bool]:
        targets = numbers(y, "y")
        require(targets.ndim in (1, 2), f"y must be a column or a table, but its shape is {targets.shape}.")
        inputs = self._training_inputs(X, len(targets))
        require(targets.size, "y has no columns. Give at least one output.")
        return inputs, complete(targets.reshape(len(inputs), -1), "y"), targets.ndim == 1

    def _start(self, inputs: Floats, targets: Floats, flat: bool, groups: Ints | None) -> None:
        self._fit(inputs, targets, groups)
        self.n_features_in_, self.n_outputs_, self.flat_ = inputs.shape[1], targets.shape[1], flat

    def _fit(self, inputs: Floats, targets: Floats, groups: Ints | None) -> None:
        raise NotImplementedError

    def _predict(self, scaled: Floats) -> Floats:
        raise NotImplementedError


class OnlineRegressor(Regressor):
    """Learns from a stream, with the same result however the stream is cut into blocks.

    Scales and widths cannot be judged from a row or two, so the first `warm_up` rows are kept, and fitted
    afresh whenever they have grown by up to a quarter. Then they are dropped, and rows only update.
    """

    for_updates: ClassVar[tuple[str, ...]] = ("early_rows_",)

    max_centres: int
    forgetting: float
    warm_up: int
    early_rows_: Floats | None

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        inputs, targets, flat = self._training(X, y)
        size = inputs.shape[1]
        early: Floats | None = np.empty((0, size + targets.shape[1]))
        if self.__sklearn_is_fitted__():
            self._inputs(X)
            require(targets.shape[1] == self.n_outputs_, f"y must have {self.n_outputs_} outputs, as before.")
            early, flat = self.early_rows_, self.flat_
        else:
            self._name_inputs(X)
        used = 0
        if early is not None:
            seen = len(early)
            early = np.vstack([early, np.hstack([inputs, targets])[: max(self.warm_up - seen, 1)]])
            refit = len(early) if len(early) >= self.warm_up else _round_down(len(early))
            if refit > seen:
                self._start(early[:refit, :size], early[:refit, size:], flat, None)
                used = refit - seen
            self.early_rows_ = early if len(early) < self.warm_up else None
        if used < len(inputs):
            self._update(self._scaled(inputs[used:]), targets[used:])
        return self

    def _start(self, inputs: Floats, targets: Floats, flat: bool, groups: Ints | None) -> None:
        require(self.max_centres >= 1, "max_centres must be at least 1.")
        require(0 < self.forgetting <= 1, "forgetting must be above 0 and at most 1, which forgets nothing.")
        super()._start(inputs, targets, flat, groups)
        self.early_rows_ = np.hstack([inputs, targets]) if len(inputs) < self.warm_up else None

    def _update(self, scaled: Floats, targets: Floats) -> None:
        raise NotImplementedError


class Classifier(Estimator):
    """Subclasses give `predict_proba`, a column for each of `classes_`."""

    role = "classifier"
    classes_: NDArray[Any]

    def predict_proba(self, X: ArrayLike) -> Floats:
        raise NotImplementedError

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The likeliest class of each row. No class can stand for "unknown", so a NaN input is refused."""
        best: NDArray[Any] = self.classes_[self.predict_proba(complete(self._inputs(X), "X")).argmax(axis=1)]
        return best

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """The share of rows classed rightly."""
        return float(np.mean(self.predict(X) == np.asarray(y)))

    def _classes(self, y: ArrayLike) -> Ints:
        """Set `classes_`, sorted, and return each row's place among them."""
        labels = np.asarray(y)
        require(labels.ndim == 1, f"y must be one column of classes, but its shape is {labels.shape}.")
        blanks = (labels != labels) | np.equal(labels.astype(object), None)  # type: ignore[call-overload]
        require(not blanks.any(), "y has rows without a class. Leave them out.")
        try:
            self.classes_, codes = np.unique(labels, return_inverse=True)
        except TypeError as error:
            raise SoftsenseError("y mixes text and numbers. Name all classes in one way.") from error
        require(len(self.classes_) > 1, "y has fewer than two classes. Add rows of another class.")
        return codes.astype(np.int64)


def _round_down(count: int) -> int:
    """To three binary digits: 1 to 8, 10, 12, 14, 16, 20, 24 and so on."""
    spare = max(count.bit_length() - 3, 0)
    return count >> spare << spare


def ages(rows: int, forgetting: float) -> Floats:
    """The weight that each of a run of rows has left once the last is learnt."""
    return forgetting ** np.arange(rows - 1, -1, -1.0)
