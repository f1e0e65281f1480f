"""The OpenAPI description: FastAPI's, with msgspec's schemas of the contracts, the token and the errors."""

from typing import Any

import msgspec
from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from patchtrail_gateway.api import middleware, problems
from patchtrail_gateway.api.msgspec_bridge import BRIDGED, PLACEHOLDER, schema_of

REFUSALS = {
    400: "The body cannot be parsed.",
    401: "The token, or a webhook's signature, is missing, wrong or revoked.",
    403: "The operator does not allow this, or not with this token.",
    404: "There is no such run, artifact or entry.",
    409: "The run is not in a state that allows this.",
    413: "The body is over the route's limit.",
    422: "A parameter or the body is not valid.",
    429: "Too many requests; `Retry-After` says how long to wait.",
    503: "The ledger or the sandbox cannot be reached just now.",
}


def describe(app: FastAPI) -> dict[str, Any]:
    document = get_openapi(title=app.title, version=app.version, summary=app.summary, routes=app.routes)
    components = document["components"]
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    components["responses"] = {
        str(status): {"description": meaning, "content": {problems.MEDIA_TYPE: {"schema": schema_of(problems.Problem)}}}
        for status, meaning in REFUSALS.items()
    }
    for path, operations in document["paths"].items():
        for operation in operations.values():
            operation["security"] = [] if middleware.PUBLIC.fullmatch(path) else [{"token": []}]
            operation["responses"] |= {
                code: {"$ref": f"#/components/responses/{code}"} for code in components["responses"]
            }
    for unused in ("HTTPValidationError", "ValidationError"):
        del components["schemas"][unused]

    schemas, contracts = msgspec.json.schema_components(BRIDGED, ref_template="#/components/schemas/{name}")
    # Both libraries describe an enum, and alike.
    if clashes := [name for name in components["schemas"] if name in contracts and "enum" not in contracts[name]]:
        raise TypeError(f"a request body and a contract share a name: {', '.join(clashes)}")
    components["schemas"] = dict(sorted((components["schemas"] | contracts).items()))

    def filled(node: Any) -> Any:
        if isinstance(node, dict):
            own = {key: filled(value) for key, value in node.items() if key != PLACEHOLDER}
            return own | schemas[node[PLACEHOLDER]] if PLACEHOLDER in node else own
        return [filled(item) for item in node] if isinstance(node, list) else node

    described: dict[str, Any] = filled(document)
    return described
