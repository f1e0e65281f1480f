"""Says which of a server's rules refused a push, from what git printed."""

import re

_REJECTED = re.compile(r"(?m)^ ?! \[remote rejected\] .*? \((.*)\)\s*$")
_REMOTE_LINE = re.compile(r"(?m)^remote:[ \t]*(?:error: |GitLab: |- )?(.*\w.*?)\s*$")
#: Lines that name no rule.
_PREAMBLE = re.compile(r"GH013|Review all repository rules|(Resolving|Processing) |hook declined|Checking connectivity")
#: The setting that can meet a rule, by the rule's words.
_SETTINGS = {
    "sign_off": r"sign(ed)?[- ]?off|\bDCO\b",
    "commit_style": r"commit (message|subject)|conventional",
    "branch_name": r"branch(es)? name|branches|creations being restricted|protected branch",
}


def refusing_rule(stderr: str) -> str | None:
    """The server's own words and the cure, or None if the push failed for another reason."""
    if not (rejected := _REJECTED.search(stderr)):
        return None
    lines = [line for line in _REMOTE_LINE.findall(stderr) if not _PREAMBLE.match(line)] or [rejected[1]]
    said = " ".join(" ".join(dict.fromkeys(lines)).split())
    settings = " and ".join(f"`{name}`" for name, words in _SETTINGS.items() if re.search(words, said, re.IGNORECASE))
    cure = f"Set {settings} to meet it, or have it lifted" if settings else "Have it lifted for this account"
    return f'"{said[:320]}{"…" * (len(said) > 320)}" {cure}, and resume.'
