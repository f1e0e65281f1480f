"""Sends spans over OTLP if the standard variables name a receiver. Otherwise the SDK is not even imported."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from patchtrail_contracts.errors import BadInput


@asynccontextmanager
async def exporting_spans(process: str) -> AsyncIterator[None]:
    if not any(os.environ.get(f"OTEL_EXPORTER_OTLP_{kind}ENDPOINT") for kind in ("", "TRACES_")):
        yield
        return
    if os.environ.get("OTEL_EXPORTER_OTLP_PROTOCOL") == "grpc":
        raise BadInput("Spans are sent over HTTP only; unset OTEL_EXPORTER_OTLP_PROTOCOL and name port 4318.")
    from opentelemetry import trace
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor
    from opentelemetry.sdk.trace.id_generator import RandomIdGenerator

    from patchtrail_runtime.telemetry import RECORDED_IDS

    class Ids(RandomIdGenerator):
        """A run's span is made when the run ends, but its ids were recorded when it began."""

        def generate_trace_id(self) -> int:
            return recorded.trace_id if (recorded := RECORDED_IDS.get()) else super().generate_trace_id()

        def generate_span_id(self) -> int:
            return recorded.span_id if (recorded := RECORDED_IDS.get()) else super().generate_span_id()

    name = os.environ.get("OTEL_SERVICE_NAME") or process
    resource = Resource.create({"service.namespace": "patchtrail", "service.name": name})
    provider = TracerProvider(resource=resource, id_generator=Ids(), shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    try:
        yield
    finally:
        await asyncio.to_thread(provider.shutdown)
