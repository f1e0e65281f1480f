"""Writes the tables of the docs that come from the code: `python -m tests.unit.docs.generated_tables`."""

import re
from types import SimpleNamespace

from patchtrail_contracts.metrics import DEFINITIONS
from patchtrail_gateway.api.app import create_app
from patchtrail_gateway.api.openapi import REFUSALS, describe
from tests.support.paths import ROOT

DOCS = ROOT / "docs"
PAGES = (DOCS / "api.md", DOCS / "metrics.md")


def names(items):
    return ", ".join(f"`{item}`" for item in items)


def tables():
    document = describe(create_app(SimpleNamespace()))
    schemas = document["components"]["schemas"]

    def takes(operation):
        parameters = [one["name"] for one in operation.get("parameters", ()) if one["in"] != "path"]
        bodies = [body["schema"] for body in operation.get("requestBody", {}).get("content", {}).values()]
        bodies = [body.get("anyOf", [body])[0] for body in bodies]  # A body may be optional.
        fields = [schemas[body["$ref"].rpartition("/")[2]]["properties"] for body in bodies if "$ref" in body]
        parts = [
            names(parameters),
            *(f"body: {names(one)}" for one in fields),
            "a raw body" if bodies and not fields else "",
        ]
        return "; ".join(filter(None, parts))

    routes = [
        (f"`{method.upper()} {path}`", operation["description"], takes(operation))
        for path, operations in document["paths"].items()
        for method, operation in operations.items()
    ]
    return {
        "routes": [("route", "does", "takes"), *routes],
        "errors": [("status", "meaning"), *REFUSALS.items()],
        "metrics": [
            ("metric", "definition", "better"),
            *((f"`{n}`", d.text, d.better) for n, d in DEFINITIONS.items()),
        ],
    }


def current(page):
    """The page with each `<!-- generated: NAME -->` table as the code gives it."""
    found = tables()

    def table(marker):
        head, *rows = found[marker[1]]
        lines = [" | ".join(" ".join(str(cell).split()) for cell in row) for row in (head, ["---"] * len(head), *rows)]
        return f"<!-- generated: {marker[1]} -->\n" + "".join(f"| {line} |\n" for line in lines)

    return re.sub(r"<!-- generated: (\w+) -->\n(?:\|.*\n)*", table, page.read_text(encoding="utf-8"))


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(current(path), encoding="utf-8")
