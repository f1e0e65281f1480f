"""What all telemetry shares, and that of gRPC calls. With no exporter set, spans cost next to nothing."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace import Span, SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
from prometheus_client import Histogram

SECONDS = (0.002, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 5, 10, 30, 60, 120, 300, 600, 1200, 3600, 7200)
_CALLS = Histogram("patchtrail_rpc_seconds", "gRPC calls served", ["method", "outcome"], buckets=SECONDS)
_W3C = TraceContextTextMapPropagator()

Attributes = dict[str, str | int | float | bool]

tracer = trace.get_tracer("patchtrail")


def context_of(traceparent: str) -> Context:
    return _W3C.extract({"traceparent": traceparent})


@contextmanager
def span(name: str, kind: SpanKind, attributes: Attributes, parent: Context | None = None) -> Iterator[Span]:
    """An exception's message may quote a repository, so only its type is kept."""
    with tracer.start_as_current_span(
        name, parent, kind, attributes, record_exception=False, set_status_on_exception=False
    ) as current:
        try:
            yield current
        except Exception as error:
            failed(current, type(error).__name__)
            raise


def failed(which: Span, how: str) -> None:
    which.set_attribute("error.type", how)
    which.set_status(StatusCode.ERROR)


def trace_metadata() -> dict[str, str]:
    """What a call must carry to continue the current trace."""
    metadata: dict[str, str] = {}
    if trace.get_current_span().is_recording():
        _W3C.inject(metadata)
    return metadata


@contextmanager
def served(method: str, metadata: Mapping[str, str]) -> Iterator[None]:
    began, outcome, parent = time.monotonic(), "error", metadata.get("traceparent")
    attributes: Attributes = {"rpc.system": "grpc", "rpc.method": method}
    try:
        with span(f"grpc {method}", SpanKind.SERVER, attributes, context_of(parent)) if parent else nullcontext():
            yield
        outcome = "ok"
    finally:
        _CALLS.labels(method, outcome).observe(time.monotonic() - began)
