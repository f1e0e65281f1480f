"""What watches a cluster: an OTLP receiver, and a real Prometheus."""

import json
import shutil
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import urlencode

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.cluster import fetch, free_port, until
from tests.support.paths import ROOT

DASHBOARDS = ROOT / "deploy/dashboards"


class Span(NamedTuple):
    process: str
    name: str
    trace: str
    id: str
    parent: str
    attributes: dict


def _plain(attributes):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in attributes}


@contextmanager
def otlp_receiver(host):
    """Yields its URL and the list that it fills."""
    spans = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["Content-Length"])))
            for batch in request.resource_spans:
                process = _plain(batch.resource.attributes)["service.name"]
                for span in (span for scope in batch.scope_spans for span in scope.spans):
                    ids = span.trace_id.hex(), span.span_id.hex(), span.parent_span_id.hex()
                    spans.append(Span(process, span.name, *ids, _plain(span.attributes)))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((host, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://{host}:{server.server_port}", spans
        finally:
            server.shutdown()


@contextmanager
def prometheus(folder, targets, token):
    """Scrapes with the shipped alert rules loaded. Yields a function from a query to its series."""
    job = {"job_name": "patchtrail", "authorization": {"credentials": token}, "static_configs": [{"targets": targets}]}
    often = {"scrape_interval": "2s", "evaluation_interval": "2s"}
    config = {"global": often, "rule_files": [str(DASHBOARDS / "alerts.yml")], "scrape_configs": [job]}
    (folder / "prometheus.yml").write_text(json.dumps(config))
    address = f"127.0.0.1:{free_port()}"
    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=series", f"--web.listen-address={address}"]

    def query(expression):
        status, text = fetch(f"http://{address}/api/v1/query?{urlencode({'query': expression})}")
        assert status == 200, text
        return json.loads(text)["data"]["result"]

    with subprocess.Popen([shutil.which("prometheus"), *options], cwd=folder, stderr=subprocess.DEVNULL) as process:
        try:
            until(lambda: fetch(f"http://{address}/-/ready")[0] == 200)
            yield query
        finally:
            process.kill()
