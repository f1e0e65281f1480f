"""The results folder of a bench, which holds each row's outcome and the predictions."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec

from patchtrail.home import write_private
from patchtrail.local.servers.locks import open_lock, try_lock
from patchtrail_contracts.base import Value
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.report import Spending


class Outcome(Value):
    instance_id: str
    #: The row's fingerprint.
    row: str
    model: str
    #: This is saved before the run is requested, so that a repeated request finds the same run.
    idempotency_key: str
    tries: int = 1
    run_id: str | None = None
    #: The run's status; or `refused` if no run could start, or `interrupted` if the command lost contact with it.
    status: str = "running"
    reason: str | None = None
    usage: Spending | None = None

    @property
    def is_measured(self) -> bool:
        """A row that never got an answer from the model says nothing about the model or about Patchtrail."""
        return bool(self.usage and self.usage.model_calls)


class Results:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.predictions = folder / "predictions.jsonl"

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            lock = open_lock(self.folder / ".lock")
        except OSError as error:
            raise BadInput(f"Cannot write to {self.folder} ({error.strerror}); give another --out.") from None
        with lock:
            if not try_lock(lock):
                raise BadInput(f"Another bench is writing to {self.folder}; wait for it, or give another --out.")
            yield

    def folder_of(self, instance_id: str) -> Path:
        return self.folder / "rows" / instance_id

    def read(self, instance_id: str) -> Outcome | None:
        file = self.folder_of(instance_id) / "outcome.json"
        try:
            return msgspec.json.decode(file.read_bytes(), type=Outcome) if file.exists() else None
        except (OSError, msgspec.DecodeError) as error:
            raise BadInput(f"Cannot read {file} ({error}); delete it to run that row again.") from None

    def save(self, outcome: Outcome) -> Outcome:
        folder = self.folder_of(outcome.instance_id)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            write_private(folder / "outcome.json", msgspec.json.encode(outcome).decode())
        except OSError as error:
            raise BadInput(f"Cannot write to {folder} ({error.strerror}); mend that, and run bench again.") from None
        return outcome

    def write_predictions(self, outcomes: Sequence[Outcome]) -> None:
        """SWE-bench's harness reads this in the locale's encoding, so it is ASCII."""
        lines = [
            {"instance_id": one.instance_id, "model_name_or_path": one.model, "model_patch": self._patch(one)}
            for one in outcomes
        ]
        self.predictions.write_text("".join(f"{json.dumps(line)}\n" for line in lines), encoding="ascii")

    def _patch(self, outcome: Outcome) -> str:
        """Empty, which the harness counts as unresolved, unless the patch passed the gates."""
        if outcome.status != "completed":
            return ""
        file = self.folder_of(outcome.instance_id) / "patch.diff"
        try:
            return file.read_bytes().decode(errors="replace")
        except OSError as error:
            cure = f"`patchtrail show {outcome.run_id} --out {file.parent}` writes it again"
            raise BadInput(f"Cannot read {file} ({error.strerror}); {cure}.") from None
