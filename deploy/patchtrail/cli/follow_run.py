"""Follows a run until it ends or asks a question, and performs the checkout operations that it requests."""

import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from patchtrail.cli.connection import open_gateway, secret_fields
from patchtrail.cli.disk_watch import warning_of_a_full_disk
from patchtrail.cli.gateway_client import Gateway
from patchtrail.cli.progress import Progress
from patchtrail_contracts.checkout_operations import CheckoutOperation
from patchtrail_contracts.errors import BadInput, Unavailable
from patchtrail_contracts.providers import ModelKeys
from patchtrail_contracts.report import RunReport

RECONNECT_S = 60


class Follower:
    def __init__(self, gateway: Gateway, *, key: ModelKeys | None = None, quiet: bool = False) -> None:
        self.gateway = gateway
        self._key = key
        self._progress = None if quiet else Progress()
        self._run_id: str | None = None
        self._interrupted = False
        self._seen = 0

    @contextmanager
    def cancelling_on_interrupt(self) -> Iterator[None]:
        """Ctrl-C cancels the run, and the command waits for the rollback. A second Ctrl-C exits at once."""

        def interrupt(*_: object) -> None:
            self._interrupted = True
            signal.signal(signal.SIGINT, signal.default_int_handler)
            threading.Thread(target=self._cancel, daemon=True).start()

        earlier = signal.signal(signal.SIGINT, interrupt)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, earlier)

    def follow(self, run_id: str, after: int = 0) -> RunReport:
        with warning_of_a_full_disk() if self.gateway.local else nullcontext():
            return self._follow(run_id, after)

    def _follow(self, run_id: str, after: int) -> RunReport:
        self._run_id, self._seen = run_id, after
        if self._interrupted:
            self._cancel()
        deadline, seen_at_failure = 0.0, -1
        while True:
            try:
                if report := self._watch(run_id):
                    return report
            except Unavailable:
                if seen_at_failure != self._seen:
                    deadline, seen_at_failure = time.monotonic() + RECONNECT_S, self._seen
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.2)
                self._reconnect(run_id)

    def _watch(self, run_id: str) -> RunReport | None:
        """Return the report if the run has ended or is waiting. Otherwise wait for a change, and return None."""
        report = self.gateway.get(f"/runs/{run_id}", RunReport)
        settled = report.task.status != "running"
        if settled and report.comment_is_behind and self.gateway.local:
            time.sleep(0.1)  # In a CI job the stack ends with this command, and the comment would stay behind.
            return None
        if settled and self._seen >= report.version:
            return report
        if not (settled or self.gateway.local):
            for seq in self.gateway.get(f"/runs/{run_id}/errands", list[int]):
                perform_operation(self.gateway, run_id, seq, report.repo)
        for message in self.gateway.events(run_id, self._seen):
            self._seen = message["seq"]
            if self._progress:
                self._progress.show(message)
            if self._seen >= report.version and (settled or _may_change_status(message)):
                break
        return report if settled else None

    def _reconnect(self, run_id: str) -> None:
        if self.gateway.local:
            self.gateway = open_gateway(local=True)
            with suppress(Unavailable):
                self.gateway.send("PUT", f"/runs/{run_id}/key", bytes, secret_fields(self.gateway, run_id, self._key))

    def _cancel(self) -> None:
        if self._run_id:
            try:
                self.gateway.send("POST", f"/runs/{self._run_id}/cancel", bytes)
            except (BadInput, Unavailable) as refusal:
                print(refusal, file=sys.stderr)


def _may_change_status(message: dict[str, Any]) -> bool:
    return message["type"] in ("Asked", "RunEnded") or message["event"].get("stage") in ("write", "publish")


def perform_operation(gateway: Gateway, run_id: str, seq: int, repo: str) -> bytes:
    """Perform an operation in the local checkout, and return the event that records its outcome."""
    from patchtrail_workspace.checkout import perform

    path = f"/runs/{run_id}/errands/{seq}"
    operation: CheckoutOperation = gateway.get(path, CheckoutOperation)  # type: ignore[arg-type]
    return gateway.send("PUT", path, bytes, perform(repo, operation))
