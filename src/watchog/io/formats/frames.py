"""pandas, polars and Arrow frames. Only the sampled rows are converted."""

from typing import Any

import narwhals as nw
import numpy as np

from watchog.errors import UsageError
from watchog.io import limits
from watchog.io.nested import values_table
from watchog.io.options import ReadOptions
from watchog.io.sampling import is_sparse, sparse_share, spread
from watchog.io.values import cell_text
from watchog.table import Table


def read_frame(native: Any, name: str, options: ReadOptions) -> Table:
    frame, headers = _wrap(native)
    limits.check(len(frame.columns), limits.COLUMNS, "columns")
    n_rows, size = len(frame), options.sample_rows
    if not 0 < size < n_rows:
        return values_table(Table(name, [], headers), _values(frame), size)
    positions = spread(n_rows, size)
    columns = _values(frame[positions])
    sparse = [index for index, values in enumerate(columns) if is_sparse(map(cell_text, values))]
    for index in sparse:
        filled = _filled_rows(frame[:, index])
        positions += [int(filled[i]) for i in spread(len(filled), sparse_share(len(sparse), size))]
    if len(positions) > size:
        columns = _values(frame[sorted(set(positions))])
    return values_table(Table(name, [], headers, sampled=True, source_rows=n_rows), columns, size)


def _wrap(native: Any) -> tuple[nw.DataFrame[Any], list[str] | None]:
    """The frame with its columns named by position, as narwhals needs unique names; its headers."""
    if nw.dependencies.is_pandas_like_series(native) or nw.dependencies.is_polars_series(native):
        native = native.to_frame()
    if nw.dependencies.is_pandas_like_dataframe(native):
        if any(level is not None for level in native.index.names):
            native = native.reset_index(allow_duplicates=True)
        labels = list(native.columns)
        numbered = native.set_axis(_positions(labels), axis="columns")
        # Labels 0, 1, 2 are what pandas gives a table that has no header.
        headers = None if labels == list(range(len(labels))) else list(map(_label_text, labels))
        return nw.from_native(numbered, eager_only=True), headers
    if nw.dependencies.is_pyarrow_table(native):
        numbered = native.rename_columns(_positions(native.column_names))
        return nw.from_native(numbered, eager_only=True), native.column_names
    frame = nw.from_native(native, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise UsageError("A lazy frame cannot be sampled: collect it first, or pass its file.")
    if not isinstance(frame, nw.DataFrame):
        raise UsageError(
            f"Cannot read a table from a value of type {type(native).__name__}: "
            "pass a path, a database URL or a data frame."
        )
    return frame, frame.columns


def _positions(labels: list[Any]) -> list[str]:
    return [str(position) for position in range(len(labels))]


def _label_text(label: object) -> str:
    levels = label if isinstance(label, tuple) else (label,)
    return " ".join(filter(None, map(cell_text, levels)))


def _values(frame: nw.DataFrame[Any]) -> list[list[Any]]:
    if frame.implementation.is_pandas_like():
        # Converting the frame at once is several times as fast as a column at a time.
        native = frame.to_native()
        cells = native.to_numpy(dtype=object, copy=True)
        cells[native.isna().to_numpy(dtype=bool)] = None
        columns, types = cells.T.tolist(), list(native.dtypes)
    elif frame.implementation.is_pyarrow():
        columns = [column.to_pylist(maps_as_pydicts="lossy") for column in frame.to_native()]
        types = frame.schema.dtypes()
    else:
        columns = list(frame.to_dict(as_series=False).values())
        types = frame.schema.dtypes()
    for index, type_ in enumerate(types):
        if str(type_).lower().startswith("float32"):
            # 0.1, not 0.10000000149.
            columns[index] = [value and float(str(np.float32(value))) for value in columns[index]]
    return list(columns)


def _filled_rows(column: nw.Series[Any]) -> Any:
    filled = ~column.is_null()
    if column.dtype == nw.String:
        filled &= column.fill_null("") != ""
    elif column.dtype.is_float():
        filled &= ~column.is_nan().fill_null(True)
    return filled.to_numpy().nonzero()[0]
