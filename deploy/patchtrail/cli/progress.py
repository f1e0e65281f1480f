"""Live progress on standard error: a line per stage, with time, tokens and cost so far."""

import shutil
import sys
import time
from typing import Any

from patchtrail.cli.terminal import plain, styled
from patchtrail_contracts.text import listed_as_given


class Progress:
    def __init__(self) -> None:
        self._began = time.monotonic()
        self._stages: dict[int, str] = {}
        #: What the model is doing, by the request that called it.
        self._activities: dict[int, str] = {}
        self._last_note = ""
        self._tokens = 0
        self._cost: float | None = 0.0

    def show(self, message: dict[str, Any]) -> None:
        """Take one message of a run's event stream."""
        event = message["event"]
        before = self._activities.pop(message["cause"], "")
        match message["type"]:
            case _ if message["key"].startswith("inherited/"):
                pass
            case "Retried":
                self._say("Going on from the failed run's finished work.")
            case "RunStarted" if left_out := event["snapshot"]["left_out"]:
                in_place = event["delivery"]["mode"] == "in_place"
                start = "Leaving out what looks secret:" if in_place else "Starting from HEAD, without the uncommitted"
                self._say(f"{start} {listed_as_given(left_out, 10)}.")
            case "Requested" | "WriteRequested":
                self._stages[message["seq"]] = " ".join(filter(None, [event["stage"], event["node"]]))
            case "CallProgressed":
                self._activities[message["cause"]] = activity = _activity(event)
                # A log gets a line for each change, and a terminal redraws its last line.
                is_new = not sys.stderr.isatty() and not before.startswith(event["activity"])
                if is_new or event["activity"] == "retrying":
                    self._say(f"{self._line(self._stages.get(message['cause'], 'model'))}  {activity}")
            case "PicturesRefused":
                self._say(f"{event['model']} takes no pictures, so it is not shown those of the issue.")
            case "StepRecorded" if usage := event["usage"]:
                self._tokens += usage["input_tokens"] + usage["output_tokens"]
                self._cost = None if self._cost is None or usage["unpriced_calls"] else self._cost + usage["cost_usd"]
            case "WorkBegun":
                self._say(f"  {event['text']}", "dim")
            case "StepRecorded":
                pass
            case "Reopened" | "Stopped" | "Asked":
                self._stages.clear()
            case _ if stage := self._stages.pop(message["cause"], None):
                if event.get("refuses"):  # The other shards are dropped.
                    self._stages.clear()
                failure = event.get("failure")
                note = failure["reason"] if failure else event["kind"] if message["type"] == "Classified" else ""
                # A failure is handed on from stage to stage, and is told once.
                note, self._last_note = note * (note != self._last_note), note
                self._say(f"{self._line(stage)}  {note}".rstrip(), "red" if failure else None)
        if sys.stderr.isatty():
            doing = next((self._activities[seq] for seq in self._stages if seq in self._activities), "")
            line = self._line(", ".join(self._stages.values())[:16] + "…")
            under_way = styled(f"{line}  {doing}"[: shutil.get_terminal_size().columns - 1], "dim", sys.stderr)
            print(f"\r\x1b[K{under_way if self._stages else ''}", end="", file=sys.stderr, flush=True)

    def _line(self, stage: str) -> str:
        cost = "cost unknown" if self._cost is None else f"${self._cost:.2f}"
        return f"  {stage:<17}{time.monotonic() - self._began:6.1f} s {self._tokens:>9,} tokens  {cost}"

    def _say(self, text: str, style: str | None = None) -> None:
        text = styled(plain(text), style, sys.stderr) if style else plain(text)
        print(("\r\x1b[K" if sys.stderr.isatty() else "") + text, file=sys.stderr, flush=True)


def _activity(event: dict[str, Any]) -> str:
    if event["activity"] == "retrying":
        cause = f"answered {event['status']}" if event["status"] else "failed"
        return f"retrying in {event['pause_s']:.0f} s: the model server {cause}"
    if event["activity"] == "waiting":
        return "waiting for the model"
    return f"{event['activity']}, {event['output_tokens']:,} tokens" if event["output_tokens"] else event["activity"]
