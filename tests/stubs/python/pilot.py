"""A script of the kind `port.Pilot`. The last lines have a checker compare it with its kind."""

# The host gives `me` its value.
# ruff: noqa: F821

from typing import TYPE_CHECKING

import port

me: str


def on_update(count: int) -> int:
    return count + len(me)


def on_report() -> str:
    return me


if TYPE_CHECKING:
    import pilot

    _kind: port.Pilot = pilot
    _report: port.Pilot_on_report = pilot
