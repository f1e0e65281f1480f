"""What a pull request says of the issue's pictures."""

from patchtrail_contracts.artifacts import Issue
from patchtrail_forge.pull_request.markdown import code, prose
from patchtrail_forge.pull_request.phrases import Phrases

MOST_LISTED = 10


def unread_pictures(issue: Issue, words: Phrases) -> list[str]:
    """A line for each picture that was left out, with the reason."""
    listed, rest = issue.unread_pictures[:MOST_LISTED], issue.unread_pictures[MOST_LISTED:]
    lines = [words.unread_picture.format(name=code(each.name), reason=prose(each.reason)) for each in listed]
    return [*lines, words.more.format(count=len(rest))] if rest else lines
