"""Takes a program through a whole run and records where it stops. Each debugger supplies a subclass."""

import json
import os
import zlib

MOST_STARTS = 20


class Run:
    def __init__(self):
        with open(os.environ["PARITY_JOB"]) as file:
            self.job = json.load(file)
        self.sources = tuple(self.job["sources"])

    def drive(self):
        """The program has stopped in some `main`. Each answer is written at once, in case the debugger dies."""
        for _ in range(MOST_STARTS):
            if self.is_stopped() and not any(path.startswith(self.sources) for path, _ in self.stack()):
                self.resume()
        self.delete_breakpoints()
        with open(self.job["output"], "a", buffering=1) as output:
            for answer in getattr(self, self.job["task"])():
                print(json.dumps(answer), file=output)

    def hits(self):
        """A line's breakpoint goes at its last wanted hit, so that hot lines do not take all the time."""
        most = self.job["mostHits"]
        points = {(path, line): self.break_at(path, line, most - 1) for path, line in self.job["lines"]}
        self.resume()
        while self.is_stopped():
            self.disable_stopped()
            self.resume()
        for (path, line), point in points.items():
            yield {"place": f"{path}:{line}", "hits": self.hit_count(point)}

    def command_at(self, place, depth, visits):
        """It depends on the place, so that two builds that part ways soon meet again."""
        lot = zlib.crc32(f"{self.job['seed']} {os.path.basename(place)}".encode()) % 100
        if depth > 1 and (lot < 3 or visits > self.job["mostVisits"]):
            return "finish"
        return "next" if lot < 25 and depth > 1 else "step"

    def steps(self):
        visits, stack = {}, []
        for _ in range(self.job["steps"]):
            stack = self.settle(stack)
            depth = sum(map(self.is_ours, stack))
            if depth == 0:
                return
            place = "{}:{}".format(*stack[0])
            visits[place] = visits.get(place, 0) + 1
            command = self.command_at(place, depth, visits[place]) if self.is_ours(stack[0]) else "finish"
            yield {"place": place, "depth": depth, "ours": self.is_ours(stack[0]), "command": command}
            self.move(command)

    def settle(self, before):
        """Whether a call is the last code of its line is up to each compiler, so a return to that line is no stop."""
        stack = self.stack() if self.is_stopped() else []
        if 0 < len(stack) < len(before) and stack[0] == before[-len(stack)] and self.is_ours(stack[0]):
            self.move("step")
            return self.settle(stack)
        return stack

    def is_ours(self, frame):
        return frame[0].startswith(self.sources)

    def watches(self):
        self.watch(self.job["watched"])
        for _ in range(self.job["changes"]):
            self.resume()
            if not self.is_stopped():
                return
            path, line = self.stack()[0]
            yield {"place": f"{path}:{line}", "value": self.number(self.job["watched"]) % 2**32}
