"""Turns a model's call into a tool's typed arguments."""

from typing import Any

import msgspec

from patchtrail_agent.tools.rejected import Rejected
from patchtrail_agent.tools.schemas import SUBMISSIONS, TOOLS, Run, Test
from patchtrail_contracts.base import Value


def read_arguments(name: str, text: str, submission: type[Value], kept: dict[str, Any] | None) -> Value:
    """`submission` is the stage's own result. Its fields gather in `kept`, if that is given.

    Stored runs hold two older spellings: `submit` for any stage's result, and `run` with no command for `test`.
    """
    own = SUBMISSIONS[submission]
    tool = submission if name in (own, "submit") else TOOLS.get(name)
    if tool is None:
        other = name in SUBMISSIONS.values()
        raise Rejected(
            f"{name} is another stage's; this one ends with {own}" if other else f"there is no tool named {name}"
        )
    fields = kept if kept is not None and tool is submission else {}
    required = {field.name for field in msgspec.structs.fields(tool) if field.required}
    try:
        # Some models fill in every field. An empty one stands for its default, and never wipes what is required.
        for field, value in msgspec.json.decode(text, type=dict[str, Any]).items():
            if value:
                fields[field] = value
            elif field in required:
                fields.setdefault(field, value)
            else:
                fields.pop(field, None)
        return msgspec.convert(fields, Test if tool is Run and not any(fields.values()) else tool, strict=False)
    except msgspec.DecodeError as error:
        raise Rejected(f"the arguments of {name} are not valid ({error})") from None
