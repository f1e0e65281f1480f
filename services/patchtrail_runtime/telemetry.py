"""The spans, metrics and log lines of the worker runtime. They carry numbers and references, never users' text."""

import logging
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from enum import Enum
from typing import cast

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace import Span, SpanContext, SpanKind
from prometheus_client import Counter, Gauge, Histogram

from patchtrail_contracts.base import Blob, Ref
from patchtrail_contracts.events import Asked, Event, Reopened, Requested, Result, StepRecorded, Stopped, Usage
from patchtrail_contracts.record import Record
from patchtrail_contracts.run import FINAL_STATUSES, Run
from patchtrail_contracts.stages import MODEL_SERVICES, Stage
from patchtrail_ledger.client import History
from patchtrail_ledger.telemetry import SECONDS, Attributes, context_of, failed, span, tracer

#: The service and run that the current task works for.
DELIVERY: ContextVar[tuple[str, str] | None] = ContextVar("delivery", default=None)
#: The ids that the next span must take.
RECORDED_IDS: ContextVar[SpanContext | None] = ContextVar("recorded_ids", default=None)

_SLOTS = Gauge("patchtrail_slots", "Deliveries that this process can work on at once", ["service"])
_BUSY = Gauge("patchtrail_busy_slots", "Deliveries being worked on", ["service"])
_DELIVERIES = Counter("patchtrail_deliveries", "Bus messages, by outcome: handled or retried", ["service", "outcome"])
_RETAKEN = Counter("patchtrail_requests_retaken", "Requests taken over from a worker that died", ["service"])
_WAITS = Histogram("patchtrail_queue_wait_seconds", "From a request to its handler", ["service"], buckets=SECONDS)
_STAGES = Histogram("patchtrail_stage_seconds", "Time in a handler", ["stage", "outcome"], buckets=SECONDS)
_STEPS = Histogram("patchtrail_step_seconds", "Model calls, tools and commands", ["service", "kind"], buckets=SECONDS)
_TOKENS = Counter("patchtrail_model_tokens", "Tokens; input includes cached", ["service", "type"])
_COST = Counter("patchtrail_model_cost_usd", "What model calls count against budgets", ["service"])
_RUNS = Histogram("patchtrail_run_seconds", "From the issue to the run's end", ["status"], buckets=SECONDS)

log = logging.getLogger(__name__)


def register_service(service: str, slots: int) -> None:
    """Start a service's series at zero, or `increase` would miss their first step."""
    _SLOTS.labels(service).set(slots)
    for metric in (_BUSY, _RETAKEN, _WAITS):
        metric.labels(service)
    for outcome in ("handled", "retried"):
        _DELIVERIES.labels(service, outcome)
    for stage in (stage for stage in Stage if stage.service == service):
        for outcome in ("ok", "failed"):
            _STAGES.labels(stage, outcome)
    if service in MODEL_SERVICES:
        _COST.labels(service)
        _STEPS.labels(service, "model")
        for kind in ("input", "output", "cached"):
            _TOKENS.labels(service, kind)
    if service == Stage.FINALIZE.service:
        for status in FINAL_STATUSES:
            _RUNS.labels(status)


@contextmanager
def delivery(service: str, run_id: str) -> Iterator[None]:
    DELIVERY.set((service, run_id))
    with _BUSY.labels(service).track_inprogress(), _DELIVERIES.labels(service, "retried").count_exceptions():
        yield
    _DELIVERIES.labels(service, "handled").inc()


class StageTelemetry:
    """One worker's attempt at one request."""

    def __init__(self, record: Record[Event], attempts: int) -> None:
        self._record, self._attempts = record, attempts
        self._request = cast(Requested, record.event)
        self._began = time.monotonic()
        service = self._request.stage.service
        if attempts > 1:
            _RETAKEN.labels(service).inc()
        else:
            _WAITS.labels(service).observe(max(0, (datetime.now(UTC) - record.at).total_seconds()))

    @contextmanager
    def span(self) -> Iterator[None]:
        attributes: Attributes = {
            "messaging.system": "nats",
            "patchtrail.run": self._record.stream,
            "patchtrail.request": self._record.seq,
            "patchtrail.service": self._request.stage.service,
            "patchtrail.delivery": self._attempts,
        }
        if self._request.node:
            attributes["patchtrail.node"] = self._request.node
        parent = context_of(self._record.trace)
        with span(f"stage {self._request.stage}", SpanKind.CONSUMER, attributes, parent):
            log.info("%s: started", self._request.stage)
            yield

    def answered(self, result: Result | None) -> None:
        outcome = "superseded" if result is None else "failed" if result.failure else "ok"
        seconds, current = time.monotonic() - self._began, trace.get_current_span()
        _STAGES.labels(self._request.stage, outcome).observe(seconds)
        log.info("%s: %s in %.3f s", self._request.stage, outcome, seconds)
        if current.is_recording():
            current.set_attribute("patchtrail.decision", type(result).__name__ if result else outcome)
            current.set_attributes(_facts(result) if result else {})
            if result and result.failure:
                failed(current, result.failure.kind or "unclassified")


#: Where OpenTelemetry's name for a provider is not ours.
_PROVIDER_NAMES = {"compatible": "openai", "google": "gcp.gemini", "azure": "azure.ai.openai", "bedrock": "aws.bedrock"}


def step_span(run: Run, service: str, name: str, kind: str) -> AbstractContextManager[Span]:
    """Named and described by OpenTelemetry's GenAI conventions, where they apply."""
    attributes: Attributes = {"patchtrail.run": run.id, "patchtrail.step": name, "patchtrail.step.kind": kind}
    if kind == "model" and run.started.model:
        _, api, model, _ = run.started.model.endpoint(run.started.model.name_for(service))
        attributes |= {"gen_ai.operation.name": "chat", "gen_ai.request.model": model}
        attributes["gen_ai.provider.name"] = _PROVIDER_NAMES.get(api, api)
        return span(f"chat {model}", SpanKind.CLIENT, attributes | {"gen_ai.conversation.id": run.id})
    return span(kind, SpanKind.INTERNAL, attributes)


def tool_span(tool: str) -> AbstractContextManager[Span]:
    attributes: Attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool}
    return span(f"execute_tool {tool}", SpanKind.INTERNAL, attributes)


def step_done(service: str, step: StepRecorded) -> None:
    _STEPS.labels(service, step.kind).observe(step.seconds)
    if usage := step.usage:
        _COST.labels(service).inc(usage.cost_usd)
        counts = {"input": usage.input_tokens, "output": usage.output_tokens, "cached": usage.cached_tokens}
        for kind, count in counts.items():
            _TOKENS.labels(service, kind).inc(count)
    if (current := trace.get_current_span()).is_recording():
        current.set_attributes(_facts(step, "result", "prompt"))
        current.set_attributes(_usage(usage) if usage else {})


def run_ended(run: Run, history: History) -> None:
    """The root span outlives any process, so it is made from the record: its ids, its times and its turns."""
    first, last = history[0], history[-1]
    _RUNS.labels(run.status).observe((last.at - first.at).total_seconds())
    log.info("the run ended: %s", run.status)
    attributes: Attributes = {"patchtrail.run": run.id, "patchtrail.status": run.status, **_usage(run.usage)}
    recorded = trace.get_current_span(context_of(first.trace)).get_span_context()
    token = RECORDED_IDS.set(recorded if recorded.is_valid else None)
    current = tracer.start_span("run", Context(), attributes=attributes, start_time=_nanoseconds(first.at))
    RECORDED_IDS.reset(token)
    if current.is_recording():
        current.set_attributes(_facts(first.event, "issue"))
        for record in history:
            if isinstance(record.event, Reopened | Asked | Stopped):
                current.add_event(type(record.event).__name__, _facts(record.event), _nanoseconds(record.at))
        if run.status == "failed":
            failed(current, "failed")
    current.end(_nanoseconds(last.at))


def _facts(event: Event, *only: str) -> Attributes:
    """An event's references and plain values."""
    facts: Attributes = {}
    for name in only or event.__struct_fields__:
        match value := getattr(event, name):
            case Ref():
                facts[f"patchtrail.artifact.{name}"] = value.artifact
            case Blob():
                facts[f"patchtrail.artifact.{name}"] = value.blob
            case Enum():
                facts[f"patchtrail.{name}"] = value.value
            case str() | bool() | int() if name != "signature":
                facts[f"patchtrail.{name}"] = value
    return facts


def _usage(usage: Usage) -> Attributes:
    return {
        "gen_ai.usage.input_tokens": usage.input_tokens,
        "gen_ai.usage.output_tokens": usage.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens,
        "gen_ai.usage.cache_creation.input_tokens": usage.cache_write_tokens,
        "patchtrail.cost_usd": usage.cost_usd,
    }


def _nanoseconds(at: datetime) -> int:
    return int(at.timestamp() * 1e9)
