"""Finds the program's own frame behind a panic, a failed assertion or an abort. Each ends in `unreachable`."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable
from typing import NamedTuple

FRAMES_TO_SEARCH = 64
ORIGIN = re.compile(
    r"core::panicking::|std::panicking::begin_panic\b|std::process::abort|(abort|__assert_fail|__redwarf_aborted)$"
)
# Those of C, the C++ ABI and Rust, by their functions' names or their sources' folders.
RUNTIME_NAME = re.compile(
    r"(abort|__assert_fail|abort_message|__abort_message|std::terminate)\b|__cxa_|std::__|__clang_"
)
RUNTIME_PATH = re.compile(r"(^|/)library/(core|std|alloc|test|panic_abort)/src/|/libcxxabi/|(^|/)system/lib/")


class Place(NamedTuple):
    function: str
    source: str | None


def is_runtime(place: Place) -> bool:
    is_listing = (place.source or "").endswith(".wat")
    return (
        not place.source or is_listing or bool(RUNTIME_NAME.match(place.function) or RUNTIME_PATH.search(place.source))
    )


def level_to_show(trap: str | None, places: Iterable[Place]) -> int | None:
    """`trap` is what `redwarf_traps.describe` said. `places` are the frames', innermost first."""
    if trap != "Wasm trap: unreachable.":
        return None
    frames = enumerate(itertools.islice(places, FRAMES_TO_SEARCH))
    # A program's own panic handler lies inside the origin.
    outer = itertools.dropwhile(lambda frame: not ORIGIN.match(frame[1].function), frames)
    return next((level for level, place in itertools.islice(outer, 1, None) if not is_runtime(place)), None)
