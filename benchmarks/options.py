"""What the benchmarks' command lines share."""

from typing import Annotated, TypeVar

from cyclopts import Parameter

Value = TypeVar("Value")
Several = Annotated[tuple[Value, ...], Parameter(consume_multiple=True)]
"""An option that takes any number of values."""
