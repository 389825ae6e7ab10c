"""The rows of the table."""

from collections.abc import Iterator
from dataclasses import dataclass

from measure import Series


@dataclass
class Row:
    work: str
    measured: str
    target: str = ""
    is_met: bool | None = None


Rows = Iterator[Row]


def faster(work: str, ours: Series, peer: Series, times: float) -> Row:
    ratio = peer.seconds / ours.seconds
    measured = f"{peer}; planbox is {ratio:.1f} times as fast"
    return Row(work, measured, f"{times} times", ratio >= times)


def within(work: str, ours: Series, peer: Series, times: float) -> Row:
    ratio = ours.seconds / peer.seconds
    measured = f"{peer}; planbox takes {ratio:.2f} times as long"
    return Row(work, measured, f"at most {times} times", ratio <= times)
