"""Every tool that a model may call. Docstrings and descriptions here are part of the prompt.

All stages send all tools in one order, because tools come first in every provider's cache.
"""

from typing import Annotated, Any, Literal

import msgspec

from patchtrail_agent.messages import ToolSchema
from patchtrail_agent.tools import submissions
from patchtrail_agent.tools.submissions import Text, Texts, doc
from patchtrail_contracts.base import Value

Schema = dict[str, Any]
Side = Annotated[
    Literal["patch", "base", "both"],
    doc("patch, the default, has all edits so far. base is the original code, with only the test files changed."),
]


class Read(Value):
    """Shows code, lists a folder, or finds a pattern. Lines carry no numbers, so they can be copied into an edit."""

    at: Annotated[Text, doc("path, path:10-40, path::Class.method, a folder, or a bare name, which adds its callers.")]
    grep: Annotated[str, doc("A regular expression to find in that file or folder.")] = ""


class Run(Value):
    """Runs a bash command at the repository's root."""

    command: Text
    on: Side = "patch"
    discard: Annotated[bool, doc("Drop what it writes in the repository, as for an experiment.")] = False
    timeout_s: float = 0


class Compare(Value):
    """Runs a bash command on the base and on the patch, and shows only the lines of output that differ."""

    command: Text
    timeout_s: float = 0


class Test(Value):
    """Runs tests with the project's command, and shows why each failure fails."""

    targets: Annotated[Texts, doc("Files or ids. By default, every test file that this run has changed.")] = ()
    on: Side = "patch"


class Edit(Value):
    """Replaces `search` with `text`, or adds `text` after a definition. With neither, `text` is a new file."""

    text: str
    path: Annotated[str, doc("If it is omitted, the file that you last edited is used.")] = ""
    search: Annotated[str, doc("Exact text that occurs once in the file. Keep it short.")] = ""
    after: Annotated[str, doc("The name of a definition, or the title of a test.")] = ""


class Move(Value):
    """Renames a file, or deletes it if `to` is empty."""

    path: Text
    to: str


class TakeTrial(Value):
    """Makes the diagnoser's trial fix part of your edits, to keep or to improve."""

    files: Annotated[Texts, doc("By default, all of its files.")] = ()


class Widen(Value):
    """Lets you change more files, and takes in those of them that a command wrote and that were held back."""

    files: Annotated[Texts, doc("Paths, folders or globs.")]
    reason: Annotated[Text, doc("Why the change needs them. The reviewer reads this.")]


class Relock(Value):
    """Updates lock files with the project's package manager, which `run` cannot do. Edit the manifest first."""

    packages: Annotated[Texts, doc("Packages to move to the newest version that the manifest allows.")] = ()


class GiveUp(Value):
    """Ends a stage that cannot be done honestly."""

    reason: Text
    ask_person: Annotated[bool, doc("Only a person can help, and `reason` is your question to them.")] = False


TOOLS: dict[str, type[Value]] = {
    "read": Read,
    "run": Run,
    "compare": Compare,
    "test": Test,
    "edit": Edit,
    "move": Move,
    "take_trial": TakeTrial,
    "widen": Widen,
    "relock": Relock,
    "give_up": GiveUp,
}
SUBMISSIONS: dict[type[Value], str] = {
    submissions.SubmitAnalysis: "submit_analysis",
    submissions.SubmitDiagnosis: "submit_diagnosis",
    submissions.SubmitAnswer: "submit_answer",
    submissions.SubmitPlan: "submit_plan",
    submissions.SubmitPatch: "submit_patch",
    submissions.SubmitFindings: "submit_findings",
    submissions.SubmitRulings: "submit_rulings",
    submissions.SubmitReview: "submit_review",
    submissions.SubmitCause: "submit_cause",
    submissions.SubmitCommands: "submit_commands",
}


def parameters(tool: type[Value]) -> Schema:
    """Without references or unions, which some servers refuse."""
    (root,), definitions = msgspec.json.schema_components([tool], ref_template="{name}")

    def plain(field: Schema) -> Schema:
        schema = definitions[field["$ref"]] if "$ref" in field else field.get("anyOf", [field])[0]
        kept = {"type": schema.get("type", "string")} | {
            key: schema[key] for key in ("enum", "required") if schema.get(key)
        }
        if "description" in field:
            kept["description"] = field["description"]
        if "items" in schema:
            kept["items"] = plain(schema["items"])
        if "properties" in schema:
            kept["properties"] = {name: plain(each) for name, each in schema["properties"].items()}
        return kept

    return plain(root)


_ALL = [
    ToolSchema(name, tool.__doc__, parameters(tool))
    for name, tool in [*TOOLS.items(), *((name, tool) for tool, name in SUBMISSIONS.items())]
]
SCHEMAS = [schema for schema in _ALL if schema.name != "submit_commands"]
#: Working out a project's commands is rare and has a prompt of its own, so no other call pays for its tool.
SETUP_SCHEMAS = [schema for schema in _ALL if schema.name in ("read", "run", "give_up", "submit_commands")]
#: A review has only the challenger's two stages, which edit nothing.
REVIEW_SCHEMAS = [
    schema
    for schema in _ALL
    if schema.name in ("read", "run", "compare", "give_up", "submit_findings", "submit_rulings")
]
