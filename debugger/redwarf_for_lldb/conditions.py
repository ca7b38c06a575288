"""Conditions that follow a guest pointer. LLDB stops at one that it cannot parse, and no script runs before that."""

import lldb

from .memory import SYMBOL, Unavailable, guest_modules
from .rewrite import Rewriter, evaluate

MARK = "/* redwarf: "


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
    condition = point.GetCondition()
    if not condition:
        return True
    is_lasting = len(guest_modules(frame.GetThread().GetProcess().GetTarget())) == 1
    try:
        rewriter = Rewriter(frame, f"(unsigned long){SYMBOL}" if is_lasting else None)
        rewritten = rewriter.rewrite(condition, as_number=True)
    except Unavailable:
        return True
    if rewritten == condition or condition.startswith(MARK):
        return True
    value = evaluate(frame, f"(bool)({rewritten})", run=True)
    if value.GetError().Fail():
        return True
    if is_lasting and not rewriter.is_momentary:
        point.SetCondition(f"{MARK}{condition.replace('*/', '* /')} */ {rewritten}")
        print(f'redwarf: the condition "{condition}" is now rewritten for the guest, and holds from this hit on')
    return value.GetValueAsUnsigned() != 0


def should_stop(thread):
    points = points_that_stopped(thread)
    return not points or any([says_stop(point, thread.GetFrameAtIndex(0)) for point in points])
