"""Live progress on standard error: a line per stage, with time, tokens and cost so far."""

import sys
import time
from typing import Any

from patchtrail.cli.terminal import plain, styled


class Progress:
    def __init__(self) -> None:
        self._began = time.monotonic()
        self._stages: dict[int, str] = {}
        self._tokens = 0
        self._cost: float | None = 0.0

    def show(self, message: dict[str, Any]) -> None:
        """Take one message of a run's event stream."""
        event = message["event"]
        match message["type"]:
            case _ if message["key"].startswith("inherited/"):
                pass
            case "Retried":
                self._say("Going on from the failed run's finished work.")
            case "RunStarted" if left_out := event["snapshot"]["left_out"]:
                more = f" and {len(left_out) - 10} more" if len(left_out) > 10 else ""
                in_place = event["delivery"]["mode"] == "in_place"
                start = "Leaving out what looks secret:" if in_place else "Starting from HEAD, without the uncommitted"
                self._say(f"{start} {', '.join(left_out[:10])}{more}.")
            case "Requested" | "WriteRequested":
                self._stages[message["seq"]] = " ".join(filter(None, [event["stage"], event["node"]]))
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
                failure = event.get("failure")
                note = failure["reason"] if failure else event["kind"] if message["type"] == "Classified" else ""
                self._say(f"{self._line(stage)}  {note}".rstrip(), "red" if failure else None)
        if sys.stderr.isatty():
            under_way = styled(self._line(", ".join(self._stages.values())[:16] + "…"), "dim", sys.stderr)
            print(f"\r\x1b[K{under_way if self._stages else ''}", end="", file=sys.stderr, flush=True)

    def _line(self, stage: str) -> str:
        cost = "cost unknown" if self._cost is None else f"${self._cost:.2f}"
        return f"  {stage:<17}{time.monotonic() - self._began:6.1f} s {self._tokens:>9,} tokens  {cost}"

    def _say(self, text: str, style: str | None = None) -> None:
        text = styled(plain(text), style, sys.stderr) if style else plain(text)
        print(("\r\x1b[K" if sys.stderr.isatty() else "") + text, file=sys.stderr, flush=True)
