"""Logs as one JSON object a line, with the run and trace that each belongs to."""

import json
import logging
import os
from datetime import UTC, datetime

from opentelemetry.trace import get_current_span

from patchtrail import PACKAGES
from patchtrail_contracts.redaction import redact, secrets_in
from patchtrail_runtime.telemetry import DELIVERY


class JsonLines(logging.Formatter):
    def __init__(self, process: str) -> None:
        super().__init__()
        self._process = process
        self._secrets = [*secrets_in(os.environ)]

    def format(self, record: logging.LogRecord) -> str:
        service, run = DELIVERY.get() or (self._process, None)
        span = get_current_span().get_span_context()
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "service": service,
            "run_id": getattr(record, "run", run),
            "trace_id": f"{span.trace_id:032x}" if span.is_valid else None,
            "logger": record.name,
            "message": redact(record.getMessage(), self._secrets),
            "exception": record.exc_info and redact(self.formatException(record.exc_info), self._secrets),
        }
        return json.dumps({name: value for name, value in line.items() if value})


def log_as_json(process: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines(process))
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    for package in PACKAGES:
        logging.getLogger(package).setLevel(logging.INFO)
