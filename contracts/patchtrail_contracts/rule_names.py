"""The rules that a person can allow, with `--allow` or the setting `allow`. `docs/check.md` explains each."""

from collections.abc import Iterable

from patchtrail_contracts.errors import BadInput

ALLOWABLE = (
    "commit-hooks",
    "coverage",
    "dangerous-calls",
    "deleted-tests",
    "hard-coded-answers",
    "lint",
    "missed-callers",
    "new-dependencies",
    "not-run",
    "passing-without-a-fix",
    "protected-paths",
    "public-api",
    "removed-checks",
    "runner-tampering",
    "secrets",
    "size",
    "skipped-tests",
    "stray-files",
    "test-configuration",
    "test-detection",
    "unreadable-code",
    "weakened-tests",
)


def flag_name(rule: str) -> str:
    """A review spells a rule `deleted_tests`, and a command line `deleted-tests`."""
    return rule.strip().lower().replace("_", "-")


def allow_hint(rule: str) -> str:
    """The sentence that ends a refusal."""
    name = flag_name(rule)
    return f"If that is meant, give `--allow {name}`." if name in ALLOWABLE else f"The rule is `{rule}`."


def allowable(rules: Iterable[str]) -> tuple[str, ...]:
    """The rules as they are recorded. Raises BadInput for one that cannot be allowed."""
    names = tuple(dict.fromkeys(flag_name(name) for rule in rules for name in rule.split(",")))
    for name in names:
        if name not in ALLOWABLE:
            raise BadInput(f"`{name}` is not a rule that can be allowed; choose from {', '.join(ALLOWABLE)}.")
    return names
