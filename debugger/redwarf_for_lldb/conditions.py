"""Conditions that follow a guest pointer, or make a call. LLDB stops at one that it cannot parse, and no script runs before that."""

import re

import lldb

from .call_syntax import keeping_stack_pointer
from .commands import gist
from .flat import rewriter_for
from .memory import SYMBOL, Unavailable, guest_modules
from .rewrite import evaluate
from .values import bytes_of

MARK = "/* redwarf: "
HAS_CALL = re.compile(r"(?<!\bsizeof)(?<=[\w)\]])\s*\(")
HELD_BACK = re.compile(r"/\* redwarf decides: (.*) \*/ true", re.DOTALL)


def held_back(condition: str) -> str:
    """LLDB would make a call in a condition by the host's convention. src/debug/dap/dialects.ts does the same."""
    is_held = HAS_CALL.search(condition) and not condition.startswith("/* redwarf")
    return f"/* redwarf decides: {condition.replace('*/', '* /')} */ true" if is_held else condition


def points_that_stopped(thread):
    """The breakpoint locations or the watchpoint."""
    target = thread.GetProcess().GetTarget()
    data = [thread.GetStopReasonDataAtIndex(index) for index in range(thread.GetStopReasonDataCount())]
    if thread.GetStopReason() == lldb.eStopReasonWatchpoint:
        return [target.FindWatchpointByID(data[0])]
    if thread.GetStopReason() != lldb.eStopReasonBreakpoint:
        return []
    # The id of one of LLDB's own is negative, and arrives unsigned.
    own = [(id, location) for id, location in zip(data[::2], data[1::2]) if id < 2**31]
    return [target.FindBreakpointByID(id).FindLocationByID(location) for id, location in own]


def says_stop(point, frame):
    """Decides by the rewritten condition. Where there is one guest, it gives that to LLDB for later hits."""
    held = HELD_BACK.fullmatch(point.GetCondition() or "")
    condition = held[1] if held else point.GetCondition()
    if not condition or condition.startswith(MARK):
        return True
    guests = guest_modules(frame.GetThread().GetProcess().GetTarget())
    is_lasting = len(guests) == 1
    rewriter = rewriter_for(frame, f"(unsigned long){SYMBOL}" if is_lasting else None)
    try:
        with keeping_stack_pointer(rewriter):
            rewritten = rewriter.rewrite(condition, as_number=True) if guests else condition
            if rewritten == condition and not held:
                return True
            is_true = any(bytes_of(evaluate(frame, f"(bool)({rewritten})", run=True)))
    except Unavailable as reason:
        # Of any other condition, LLDB has complained itself.
        if held:
            print(f'redwarf: stopped, since the condition "{condition}" failed: {gist(str(reason)).strip()}')
        return True
    if is_lasting and not rewriter.is_momentary and rewritten != condition:
        point.SetCondition(f"{MARK}{condition.replace('*/', '* /')} */ {rewritten}")
        print(f'redwarf: the condition "{condition}" is now rewritten for the guest, and holds from this hit on')
    return is_true


def should_stop(thread):
    points = points_that_stopped(thread)
    return not points or any([says_stop(point, thread.GetFrameAtIndex(0)) for point in points])
