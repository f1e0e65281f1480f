"""GitLab's own description of its API, as a judge of names. Its types are not used: it calls most fields strings."""

import functools
import re

import yaml

#: Some releases leave these out. They were compared with `lib/api/notes.rb` and the manual instead.
_MAY_BE_MISSING = re.compile(r".*/(notes(/\d+)?|push_rule)")


class GitLabDescription:
    def __init__(self, file):
        self._document = yaml.load(file.read_bytes(), yaml.CBaseLoader)

    @functools.cache  # noqa: B019
    def _operation(self, method, path):
        paths = self._document["paths"]
        fitting = [it for it in paths if re.fullmatch(re.sub(r"\\\{\w+\\\}", "[^/]+", re.escape(it)), f"/api/v4{path}")]
        assert fitting or _MAY_BE_MISSING.fullmatch(path), f"GitLab has no {path}"
        return paths[min(fitting, key=lambda each: each.count("{"))][method.lower()] if fitting else None

    def check(self, method, path, query, body, status, reply):
        if not (operation := self._operation(method, path)):
            return
        asked = {each["name"]: each["schema"] for each in operation.get("parameters", ()) if each["in"] == "query"}
        self._check({"properties": asked}, query)
        if body:
            schema = self._schema_of(operation["requestBody"])
            assert set(schema.get("required", ())) <= body.keys()
            self._check(schema, body)
        if status < 300 and not isinstance(reply, bytes):
            self._check(self._schema_of(operation["responses"][str(status)]), reply)

    def _schema_of(self, message):
        return self._resolved(message["content"]["application/json"]["schema"])

    def _resolved(self, schema):
        return functools.reduce(dict.get, schema["$ref"].split("/")[1:], self._document) if "$ref" in schema else schema

    def _check(self, schema, value):
        schema = self._resolved(schema)
        if isinstance(value, list):
            for item in value:
                self._check(schema.get("items", schema), item)
        elif isinstance(value, dict):
            for name, inner in value.items():
                assert name in schema["properties"], f"GitLab knows no {name}"
                self._check(schema["properties"][name], inner)
        else:
            assert value in schema.get("enum", [value]), f"GitLab knows no {value}"
