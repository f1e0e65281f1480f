# One image for every part: docker build -f deploy/Dockerfile -t patchtrail .
# Debian 13 is the first release whose bubblewrap has overlays.
ARG BASE=debian:trixie-slim
FROM ${BASE} AS system
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        bubblewrap ca-certificates curl git python-is-python3 python3-pytest python3-venv \
    && rm -rf /var/lib/apt/lists/*

FROM system AS build
RUN python -m venv /opt/uv && /opt/uv/bin/pip install --no-cache-dir uv
WORKDIR /source
COPY pyproject.toml README.md ./
ENV UV_PROJECT_ENVIRONMENT=/opt/patchtrail UV_PYTHON=/usr/bin/python3 UV_NO_CACHE=1
RUN /opt/uv/bin/uv sync --no-dev --no-install-project
COPY . .
RUN /opt/uv/bin/uv sync --no-dev --no-editable

FROM system
COPY --from=build /opt/patchtrail /opt/patchtrail
RUN useradd --uid 10001 --create-home --home-dir /var/lib/patchtrail patchtrail
USER 10001
# Caches only: all of it can be built again from the ledger.
VOLUME /var/lib/patchtrail
ENV PATCHTRAIL_HOME=/var/lib/patchtrail PATCHTRAIL_LISTEN=0.0.0.0:8420
EXPOSE 8420
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s \
    CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:8420/healthz"]
# Patchtrail's own environment stays off PATH, so that a project's tests do not run in it.
ENTRYPOINT ["/opt/patchtrail/bin/patchtrail"]
CMD ["--help"]
