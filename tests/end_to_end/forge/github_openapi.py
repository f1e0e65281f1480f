"""GitHub's own description of its API and webhooks, as a judge and as a source of filler."""

import functools
import json
import re
import subprocess
import tarfile

import jsonschema_rs

VERSION = "24.0.0"
_FILES = {"api.github.com.json", "ghes-3.17.json"}
_FILLER = {"string": "x", "integer": 1, "number": 1, "boolean": False, "array": []}


def fetch_description(npm, folder):
    folder = folder / VERSION
    if not all((folder / name).exists() for name in _FILES):
        folder.mkdir(exist_ok=True)
        packed = subprocess.check_output(
            [npm, "pack", "--silent", f"@octokit/openapi@{VERSION}"], cwd=folder, text=True
        )
        with tarfile.open(folder / packed.strip()) as archive:
            for member in archive:
                if (name := member.name.rpartition("/")[2]) in _FILES:
                    (folder / name).write_bytes(archive.extractfile(member).read())
        (folder / packed.strip()).unlink()
    return folder


class Description:
    def __init__(self, folder):
        self._document = json.loads((folder / "api.github.com.json").read_bytes())
        self._enterprise = json.loads((folder / "ghes-3.17.json").read_bytes())["paths"]
        self.server = self._document["servers"][0]["url"]

    @functools.cache  # noqa: B019
    def operation(self, method, path):
        """One that both github.com and Enterprise Server have."""
        paths = self._document["paths"]
        fitting = [each for each in paths if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", each), path)]
        template = min(fitting, key=lambda each: each.count("{"))
        assert method.lower() in self._enterprise[template]
        operation = paths[template][method.lower()]
        return self._resolved({key: operation.get(key) for key in ("parameters", "requestBody", "responses")})

    def check_request(self, method, path, query, body):
        operation = self.operation(method, path)
        known = {each["name"]: each["schema"] for each in operation["parameters"] or () if each["in"] == "query"}
        for name, value in query.items():
            _validate(known[name], int(value) if known[name]["type"] == "integer" else value)
        assert int(query.get("per_page", 30)) <= 100
        if (operation["requestBody"] or {}).get("required") or body:
            _validate(_json_schema(operation["requestBody"]) | {"additionalProperties": False}, body)

    def reply(self, method, path, status, facts):
        return _completed(_json_schema(self.operation(method, path)["responses"][str(status)]), facts)

    def error(self, message):
        return _completed(self._resolved(self._document["components"]["schemas"]["basic-error"]), {"message": message})

    def webhook(self, name, facts):
        return _completed(self._webhook_schema(name), facts)

    @functools.cache  # noqa: B019
    def _webhook_schema(self, name):
        return _json_schema(self._resolved(self._document["x-webhooks"][name]["post"]["requestBody"]))

    def _resolved(self, node):
        """Without references, and with OpenAPI 3.0's `nullable` as JSON Schema has it."""
        if isinstance(node, list):
            return [self._resolved(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return self._resolved(functools.reduce(dict.get, node["$ref"].split("/")[1:], self._document))
        plain = {key: self._resolved(value) for key, value in node.items() if key not in ("example", "examples")}
        return {"anyOf": [plain, {"type": "null"}]} if plain.pop("nullable", None) is True else plain


def _json_schema(message):
    return message["content"]["application/json"]["schema"]


def _validate(schema, value):
    jsonschema_rs.Draft7Validator(schema, validate_formats=False).validate(value)


def _completed(schema, facts):
    _validate(schema, value := _filled(schema, facts))
    return value


def _filled(schema, facts=...):
    """`facts`, which may only be fields that the schema names, plus filler for all else that it requires."""
    if facts is None:
        return None
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return _filled(choices[0], facts)
    if parts := schema.get("allOf"):
        return functools.reduce(_merged, [_filled(part, facts if part is parts[0] else ...) for part in parts])
    if isinstance(facts, list):
        return [_filled(schema["items"], item) for item in facts]
    if schema.get("type", "object") == "object":
        given, fields = {} if facts is ... else facts, schema.get("properties", {})
        assert given.keys() <= fields.keys(), f"GitHub sends no {given.keys() - fields.keys()}"
        return {
            name: _filled(fields.get(name, {}), given.get(name, ...)) for name in [*schema.get("required", ()), *given]
        }
    return facts if facts is not ... else schema["enum"][0] if "enum" in schema else _FILLER[schema["type"]]


def _merged(first, second):
    if not (isinstance(first, dict) and isinstance(second, dict)):
        return first
    return second | {name: _merged(value, second.get(name)) for name, value in first.items()}
