"""One thing that calibration decided."""

from dataclasses import dataclass
from typing import Generic, TypeVar

Value = TypeVar("Value")


@dataclass(frozen=True)
class Finding(Generic[Value]):
    """`note` tells the user. `known` is False where the value is only assumed."""

    value: Value
    note: str
    known: bool = True
