"""Every tool that a model may call. All stages send all of them, so that the prompt's prefix never changes."""

import re
from typing import Annotated, Any, Literal

import msgspec

from patchtrail_contracts.base import Value
from patchtrail_contracts.reasoning import IssueKind, Risk

Text = Annotated[str, msgspec.Meta(min_length=1)]


class Read(Value):
    """`at` is path, path:10-40, path::Class.method, or a folder."""

    at: Text


class Grep(Value):
    """Search file contents by extended regex."""

    pattern: Text
    path: str = ""


class Symbols(Value):
    """Outline of a file, or where a name is defined."""

    of: Text


class Callers(Value):
    name: Text


class Run(Value):
    """Shell command on your edited copy; no network; what it writes is discarded."""

    command: Text


class Test(Value):
    """Run test files or ids; by default the frozen tests. Fails if any is red."""

    targets: tuple[str, ...] = ()


class Edit(Value):
    """Replace text that occurs exactly once."""

    path: Text
    search: str
    replace: str


class Create(Value):
    path: Text
    content: str


class Delete(Value):
    path: Text


class Rename(Value):
    path: Text
    to: Text


class GiveUp(Value):
    """The stage cannot be done honestly. With needs_person, reason is your question."""

    reason: Text
    needs_person: bool = False


class SubmitAnalysis(Value):
    kind: IssueKind
    phenomenon: Text
    trigger: str
    scope: tuple[str, ...]
    success_criteria: tuple[str, ...]
    risk_level: Risk
    constraints: tuple[str, ...] = ()
    missing_information: tuple[str, ...] = ()
    language: str = "en"


class Guess(Value):
    claim: Text
    evidence: tuple[str, ...]
    check: Text


class SubmitDiagnosis(Value):
    hypotheses: tuple[Guess, ...]
    tests: tuple[str, ...] = ()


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
    reason: Text
    risks: tuple[str, ...] = ()


class SubmitCause(Value):
    cause: Literal["implementation", "root_cause", "test_selection", "environment", "permission", "unclear"]
    lesson: Text


def name_of(tool: type[Value]) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", tool.__name__).lower()


_LOOKING = (Read, Grep, Symbols, Callers, Run, Test)
_WRITING = (Edit, Create, Delete, Rename)
_ENDING = (GiveUp, SubmitAnalysis, SubmitDiagnosis, SubmitPlan, SubmitPatch, SubmitReview, SubmitCause)
TOOLS: dict[str, type[Value]] = {name_of(tool): tool for tool in (*_LOOKING, *_WRITING, *_ENDING)}


def _schema(tool: type[Value]) -> dict[str, Any]:
    (root,), definitions = msgspec.json.schema_components([tool], ref_template="{name}")

    def plain(schema: dict[str, Any]) -> dict[str, Any]:
        """Without references, which some servers refuse, and without what only costs tokens."""
        schema = definitions[schema["$ref"]] if "$ref" in schema else schema
        kept = {"type": schema.get("type", "string")} | {k: schema[k] for k in ("enum", "required") if schema.get(k)}
        if "items" in schema:
            kept["items"] = plain(schema["items"])
        if "properties" in schema:
            kept["properties"] = {name: plain(field) for name, field in schema["properties"].items()}
        return kept

    described = {"description": tool.__doc__} if tool.__doc__ else {}
    return {"type": "function", "function": {"name": name_of(tool), **described, "parameters": plain(root)}}


SCHEMAS = [_schema(tool) for tool in TOOLS.values()]
