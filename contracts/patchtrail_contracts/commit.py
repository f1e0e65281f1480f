"""A commit is a function of its tree and its spec, so a replay gives the same id."""

from patchtrail_contracts.verdict import CommitSpec


def commit_object(tree: str, spec: CommitSpec) -> bytes:
    """The body of the git commit object. Without a signature it is also what gets signed."""
    person = f"{spec.author.name} <{spec.author.email}> {spec.timestamp} +0000"
    headers = [f"tree {tree}", f"parent {spec.parent}", f"author {person}", f"committer {person}"]
    if spec.signature:
        headers.append("gpgsig " + spec.signature.strip().replace("\n", "\n "))
    return "\n".join([*headers, "", spec.message.rstrip("\n"), ""]).encode()
