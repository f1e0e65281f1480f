"""Runs one row of a bench. If it is interrupted, the next command continues the same run."""

import os
import secrets
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from patchtrail.bench.results import Outcome, Results
from patchtrail.bench.rows import Row
from patchtrail.cli.connection import key_for, open_gateway
from patchtrail.cli.follow_run import Follower
from patchtrail.cli.gateway_client import Gateway
from patchtrail.cli.out_folder import write_files
from patchtrail.cli.start_run import repo_fields
from patchtrail_contracts.errors import BadInput, NotFound, Unavailable
from patchtrail_contracts.report import RunReport
from patchtrail_contracts.run import FINAL_STATUSES
from patchtrail_forge.account import account_in
from patchtrail_forge.addresses import is_url
from patchtrail_workspace.checkout import Checkout


@dataclass(frozen=True)
class Runner:
    results: Results
    #: Where a row's relative path starts.
    folder: Path
    model: str
    settings: Mapping[str, Any]
    credentials: Mapping[str, Any]
    retry: bool

    def run_row(self, row: Row) -> Outcome:
        """An error becomes this row's outcome, so it never stops the other rows."""
        outcome = self._resume_or_begin(row)
        if outcome.status in FINAL_STATUSES:
            return outcome
        try:
            gateway = open_gateway()
            run_id = outcome.run_id or self._start(gateway, row, outcome.idempotency_key)
            outcome = self.results.save(outcome.replace(run_id=run_id))
            outcome = self._follow(gateway, run_id, outcome)
        except (BadInput, Unavailable, OSError) as error:
            has_no_run = isinstance(error, NotFound if outcome.run_id else BadInput)
            outcome = outcome.replace(status="refused" if has_no_run else "interrupted", reason=str(error))
        return self.results.save(outcome)

    def _resume_or_begin(self, row: Row) -> Outcome:
        """The outcome that an earlier command saved for this row, or else that of a new try."""
        earlier = self.results.read(row.instance_id)
        if earlier and earlier.row == row.fingerprint and not self._needs_new_run(earlier):
            return earlier
        if earlier and earlier.run_id and earlier.status not in FINAL_STATUSES:
            with suppress(BadInput, Unavailable):
                open_gateway().send("POST", f"/runs/{earlier.run_id}/cancel", bytes)
        tries = earlier.tries + earlier.is_measured if earlier else 1
        return self.results.save(Outcome(row.instance_id, row.fingerprint, self.model, secrets.token_hex(16), tries))

    def _needs_new_run(self, earlier: Outcome) -> bool:
        if earlier.status == "waiting" and not self._still_waits(earlier):
            return False
        undelivered = earlier.status in ("failed", "cancelled", "waiting")
        return earlier.status == "refused" or (undelivered and (self.retry or not earlier.is_measured))

    def _still_waits(self, earlier: Outcome) -> bool:
        """A person may have answered it since."""
        with suppress(BadInput, Unavailable):
            return open_gateway().get(f"/runs/{earlier.run_id}", RunReport).task.status == "waiting"
        return False

    def _start(self, gateway: Gateway, row: Row, idempotency_key: str) -> str:
        repo = row.place(self.folder, account_in(os.environ).site.url)
        own = {name: command for name, command in (("test", row.test), ("setup", row.setup)) if command}
        # A later row's fix, or this row's own from an earlier bench, must not come back as a hint.
        settings = {**self.settings, **own, "use_memory": False}
        body: dict[str, Any] = {"body": row.problem_statement, "commit": row.base_commit, "mode": "none"}
        body |= {"repo": repo, "settings": settings, "search_path": os.environ.get("PATH"), **self.credentials}
        if not is_url(repo):
            with Checkout(repo) as checkout:
                body |= repo_fields(gateway, checkout, commit=row.base_commit)
        started = gateway.send("POST", "/issues", dict[str, str], body, headers={"Idempotency-Key": idempotency_key})
        return started["run_id"]

    def _follow(self, gateway: Gateway, run_id: str, outcome: Outcome) -> Outcome:
        key = key_for(gateway, run_id)
        follower = Follower(gateway, key=key, quiet=True)
        report = follower.follow(run_id)
        while key and report.task.needs_key:
            resumed = follower.gateway.send("POST", f"/runs/{run_id}/resume", RunReport, {"key": key})
            report = follower.follow(run_id, resumed.version)
        files = follower.gateway.get(f"/runs/{run_id}/files", dict[str, bytes])
        write_files(self.results.folder_of(outcome.instance_id), files)
        reason = report.failure.reason if report.failure else None
        return outcome.replace(status=report.task.status, reason=reason, usage=report.usage)
