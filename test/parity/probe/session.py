"""Runs a program from stop to stop and answers questions. Each debugger supplies a subclass.

On the native build the session also makes up the questions: every initialized variable, and the listed ones.
On the subject it answers the native build's questions.
"""

import json
import os
import re
from collections import Counter
from itertools import islice

from walk import MAX_POINTERS, Missing, Walk, short_name


def keyed_frames(named_frames):
    """`collect#0`, `collect#1`, `main#0`: keys that hold where other frames are inlined away."""
    seen, frames = Counter(), {}
    for name, frame in named_frames:
        name = short_name(name)
        frames[f"{name}#{seen[name]}"] = frame
        seen[name] += 1
    return frames


class Session:
    def __init__(self):
        with open(os.environ["PARITY_JOB"]) as file:
            self.job = json.load(file)
        self.source = self.job["source"]
        self.waiting = {stop["line"]: stop for stop in self.job["stops"]}
        self.diverged = False
        Walk.uses_printers = not self.job.get("isOptimized")
        self.pointers = self.job.get("mostPointers", MAX_POINTERS)

    def drive(self):
        """The program is at its first stop. Each answer is written at once, in case the debugger dies."""
        with open(self.job["output"], "a", buffering=1) as output:
            while self.waiting and self.is_stopped():
                for line in self.take_stops():
                    for answer in self.answers_at(self.waiting.pop(line)):
                        print(json.dumps(answer), file=output)
                if self.waiting:
                    self.resume()

    def frames(self):
        return keyed_frames(islice(self.program_frames(), self.job.get("mostFrames")))

    def can_evaluate(self, condition, frames):
        """Debuggers also stop where a condition fails to evaluate, which is not the stop that was asked for."""
        try:
            self.select(next(iter(frames.values())))
            return bool(self.printed(condition))
        except Exception:
            return False

    def answers_at(self, stop):
        frames = self.frames()
        if "if" in stop and not self.can_evaluate(stop["if"], frames):
            return
        for question in stop.get("questions") or self.questions_at(stop, frames):
            answer = {key: question[key] for key in ("stop", "frame", "verb", "subject")}
            try:
                if self.diverged:
                    raise Missing("an earlier assignment failed")
                if question["frame"] not in frames:
                    raise Missing(f"no such frame among {list(frames)}")
                self.select(frames[question["frame"]])
                answer.update(getattr(self, f"ask_{question['verb']}")(question))
            except Exception as error:
                answer["error"] = str(error).strip()
                self.diverged |= question["verb"] == "set"
            if question["verb"] in ("set", "watch", "finish", "call") and self.is_stopped():
                frames = self.frames()
            yield {**answer, "column": self.stop_column} if self.stop_column else answer

    def questions_at(self, stop, frames):
        keys = list(frames)
        if self.job.get("onlyResults"):
            has_result = keys and self.has_result(frames[keys[0]])
            return [dict(stop=stop["line"], frame=keys[0], verb="finish", subject="")] if has_result else []
        asked = []
        for key, frame in frames.items():
            line = self.line_of(frame)
            last_ready = line if line in self.job["loopLines"] else line - 1
            names = [name for name, declared in self.variables(frame) if declared <= last_ready]
            asked.append((key, "line", ""))
            asked.extend((key, "variable", name) for name in dict.fromkeys(names) if not name.startswith("__"))
        if keys and not stop.get("withoutGlobals"):
            asked.extend((keys[0], "global", name) for name in sorted(self.globals(frames[keys[0]])))
        asked.extend((keys[item["up"]], item["verb"], item["subject"]) for item in stop["items"])
        return [dict(stop=stop["line"], frame=frame, verb=verb, subject=subject) for frame, verb, subject in asked]

    def ask_line(self, question):
        return {"leaves": {"": str(self.line_of(self.selected))}}

    def ask_variable(self, question):
        return Walk(self.variable(question["subject"]), question.get("kinds"), self.pointers).result()

    def ask_global(self, question):
        return Walk(self.global_variable(question["subject"]), question.get("kinds"), self.pointers).result()

    def ask_contents(self, question):
        return Walk(self.evaluate(question["subject"]), question.get("kinds")).result()

    def ask_print(self, question):
        answer = {"text": self.printed(question["subject"])}
        try:
            return {**answer, **self.ask_contents(question)}
        except Missing:
            # A script may teach the print command more than the API can do.
            return answer

    def ask_call(self, question):
        return {"text": self.called(question["subject"])}

    def ask_host(self, question):
        self.select(self.outermost_frame())
        return self.ask_print(question)

    def ask_dynamic(self, question):
        return {"text": self.printed_dynamic(f"*({question['subject']})")}

    def ask_frame(self, question):
        return {"text": self.frame_text()}

    def ask_bytes(self, question):
        listed = re.findall(r"\b0x[0-9a-f]{2}\b", self.examine_bytes(question["subject"]).rsplit(":", 1)[-1])
        return {"leaves": {f"[{index}]": byte for index, byte in enumerate(listed)}}

    def ask_set(self, question):
        self.assign(question["subject"])
        return self.ask_contents({**question, "subject": question["subject"].split(" = ")[0]})

    def ask_watch(self, question):
        self.run_to_change(question["subject"])
        frames = self.frames()
        self.select(frames[question["frame"]])
        answer = self.ask_contents(question)
        answer["leaves"]["(writer)"] = next(iter(frames))
        return answer

    def ask_finish(self, question):
        # `finish EXPRESSION` gives the expected value where debuggers misread the native calling convention.
        expected = self.ask_contents(question) if question["subject"] and "kinds" not in question else None
        value = self.finish()
        if expected:
            return expected
        if value is None:
            return {"nothingShown": True, "kinds": {}, "leaves": {}}
        return Walk(value, question.get("kinds"), self.pointers).result()
