"""Every tool that a model may call. All stages send all of them, so that the prompt's prefix never changes.

Every call pays for these schemas, so the tools are few, and one `submit` holds the fields of all stages.
"""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

import msgspec

from patchtrail_agent.messages import ToolSchema
from patchtrail_contracts.artifacts import IssueKind, Risk
from patchtrail_contracts.base import Value

Text = Annotated[str, msgspec.Meta(min_length=1)]
Schema = dict[str, Any]


class Read(Value):
    """at: path, path:10-40, path::Class.method, a folder, or a name (adds its callers). grep: a regex to find there."""

    at: Text
    grep: str = ""


class Run(Value):
    """Shell on your edited copy; no network, writes discarded. No command: the frozen tests."""

    command: str = ""


class Edit(Value):
    """Put text in place of `search` (unique), or `after` a named definition, or else in a new file. Default path: the last."""  # noqa: E501

    text: str
    path: str = ""
    search: str = ""
    after: str = ""


class Move(Value):
    """Empty `to` deletes."""

    path: Text
    to: str


class GiveUp(Value):
    """If the stage cannot be done honestly."""

    reason: Text
    ask_person: bool = False


class SubmitAnalysis(Value):
    kind: IssueKind
    trigger: str
    scope: tuple[str, ...]
    criteria: tuple[str, ...]
    risk: Risk
    symptom: str = ""
    constraints: tuple[str, ...] = ()
    unknowns: tuple[str, ...] = ()
    language: str = "en"


class SubmittedHypothesis(Value):
    claim: Text
    evidence: tuple[str, ...]
    check: Text


class SubmitDiagnosis(Value):
    hypotheses: tuple[SubmittedHypothesis, ...]
    tests: tuple[str, ...] = ()
    title: str = ""
    files: tuple[str, ...] = ()
    risk: Risk | None = None


class Node(Value):
    change: Text
    files: tuple[str, ...]
    done_when: Text
    risk: Risk
    after: tuple[int, ...] = ()


class SubmitPlan(Value):
    title: Text
    nodes: tuple[Node, ...]


class SubmitPatch(Value):
    summary: Text


class SubmitReview(Value):
    verdict: Literal["approve", "redo_patch", "redo_tests", "redo_diagnosis"]
    reason: str = ""
    risks: tuple[str, ...] = ()


class SubmitCause(Value):
    verdict: Literal["implementation", "root_cause", "test_selection", "environment", "permission", "unclear"]
    reason: Text


SUBMIT = "submit"
TOOLS: dict[str, type[Value]] = {"read": Read, "run": Run, "edit": Edit, "move": Move, "give_up": GiveUp}
_SUBMISSIONS = (SubmitAnalysis, SubmitDiagnosis, SubmitPlan, SubmitPatch, SubmitReview, SubmitCause)


def parameters(tool: type[Value], constraints: Iterable[str] = ("enum", "required")) -> Schema:
    """Without references, which some servers refuse, and without what only costs tokens."""
    (root,), definitions = msgspec.json.schema_components([tool], ref_template="{name}")

    def plain(schema: Schema) -> Schema:
        schema = definitions[schema["$ref"]] if "$ref" in schema else schema.get("anyOf", [schema])[0]
        kept = {"type": schema.get("type", "string")} | {key: schema[key] for key in constraints if schema.get(key)}
        if "items" in schema:
            kept["items"] = plain(schema["items"])
        if "properties" in schema:
            kept["properties"] = {name: plain(field) for name, field in schema["properties"].items()}
        return kept

    return plain(root)


_FIELDS = {name: field for tool in _SUBMISSIONS for name, field in parameters(tool, ())["properties"].items()}
SCHEMAS = [
    *(ToolSchema(name, tool.__doc__, parameters(tool)) for name, tool in TOOLS.items()),
    ToolSchema(SUBMIT, None, {"type": "object", "properties": _FIELDS}),
]
