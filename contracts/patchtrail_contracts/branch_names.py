"""The name of a run's branch, from the setting `branch_name`."""

import re
import unicodedata

from patchtrail_contracts.errors import BadInput

DEFAULT_BRANCH_NAME = "patchtrail/{run}"
LONGEST_SLUG = 32
_PLACEHOLDER = re.compile(r"\{(run|slug|issue)\}")
_PART = r"\w[\w+@=-]*(?:\.[\w+@=-]+)*(?<!\.lock)"
_VALID = re.compile(rf"(?!refs/){_PART}(?:/{_PART})*")


def slug_of(title: str) -> str:
    """The title's first words, in lower-case ASCII. A title in another script gives none."""
    letters = "".join(it for it in unicodedata.normalize("NFKD", title) if not unicodedata.combining(it))
    words = "-".join(re.findall("[a-z0-9]+", letters.lower()))
    return words if len(words) <= LONGEST_SLUG else words[: LONGEST_SLUG + 1].rpartition("-")[0]


def branch_name(template: str, run: str, slug: str = "", issue: int | None = None) -> str:
    """It always holds the run's id, so that no two runs share a branch and a pull request leads back to its run."""
    template = template.replace("*", "{slug}-{run}", 1)
    if "{run}" not in template:
        template += "{run}" if template.endswith(("/", "-")) else "-{run}"
    values = {"run": run, "slug": slug, "issue": str(issue or "")}
    for name in (name for name, value in values.items() if not value):
        # One separator goes with it.
        template = re.sub(rf"\{{{name}\}}[-_.]|[-_.]?\{{{name}\}}", "", template)
    return "/".join(filter(None, _PLACEHOLDER.sub(lambda found: values[found[1]], template).split("/")))


def require_valid(template: str) -> None:
    names = (branch_name(template, "0", slug, issue) for slug in ("", "a") for issue in (None, 1))
    if len(template) > 150 or not all(map(_VALID.fullmatch, names)):
        raise BadInput(
            f"`branch_name` cannot be {template[:150]!r}; give a name that git takes, such as fix/{{slug}}-{{run}}. "
            "The placeholders are {run}, {slug} and {issue}."
        )
