"""Adds one branch to a repository, and leaves its files, index, HEAD and stash alone."""

import re

from patchtrail_contracts.commit import commit_object
from patchtrail_contracts.errands import ErrandOutcome, MakeBranch, SignCommit
from patchtrail_contracts.errors import BadInput
from patchtrail_gateway.checkout.repository import Repository
from patchtrail_ledger.git import GitError

_SIGNATURE = re.compile(rb"^gpgsig (.*\n(?: .*\n)*)", re.MULTILINE)
_MUST_NOT_EXIST = ""


def make(repository: Repository, errand: MakeBranch) -> ErrandOutcome:
    ref = f"refs/heads/{errand.branch}"
    if existing := repository.resolve(ref):
        if outcome := _as_outcome(repository, errand, existing):
            return outcome
        raise BadInput(f"The branch {errand.branch} exists and holds another commit; rename it with `git branch -m`.")

    objects = {"GIT_OBJECT_DIRECTORY": str(repository.common_folder / "objects")}
    try:
        repository.inspect("cat-file", "-e", f"{errand.spec.parent}^{{tree}}")
    except GitError:
        raise BadInput(f"{repository.root} lacks {errand.spec.parent}, where the run began; fetch it.") from None
    # The commit is made in the stand-in, so that a failure leaves nothing in the repository.
    repository.inspect("index-pack", "--stdin", stdin=errand.pack)
    repository.inspect("rev-list", "--objects", "--quiet", errand.tree, "--")
    spec = errand.spec
    if repository.enabled("commit.gpgsign", False) and not spec.signature:
        spec = spec.but(signature=_signed(repository, errand).signature)
    body = commit_object(errand.tree, spec)
    repository.inspect("unpack-objects", "-q", stdin=errand.pack, **objects)
    commit = repository.inspect("hash-object", "-w", "-t", "commit", "--stdin", stdin=body, **objects).decode().strip()
    repository.git("update-ref", "--no-deref", "-m", "patchtrail", ref, commit, _MUST_NOT_EXIST)
    return ErrandOutcome(commit=commit, signature=spec.signature)


def sign(repository: Repository, errand: SignCommit) -> ErrandOutcome:
    repository.inspect("index-pack", "--stdin", stdin=errand.pack)
    repository.inspect("hash-object", "-w", "-t", "commit", "--stdin", stdin=errand.parent)
    return _signed(repository, errand)


def _as_outcome(repository: Repository, errand: MakeBranch | SignCommit, commit: str) -> ErrandOutcome | None:
    """The errand's outcome, if this is its commit, signed or not."""
    body = repository.inspect("cat-file", "commit", commit)
    header = _SIGNATURE.search(body.partition(b"\n\n")[0] + b"\n")
    signature = header[1].replace(b"\n ", b"\n").decode(errors="replace") if header else None
    if body != commit_object(errand.tree, errand.spec.but(signature=signature)):
        return None
    return ErrandOutcome(commit=commit, signature=signature)


def _signed(repository: Repository, errand: MakeBranch | SignCommit) -> ErrandOutcome:
    spec = errand.spec
    person = {"NAME": spec.author.name, "EMAIL": spec.author.email, "DATE": f"@{spec.timestamp} +0000"}
    people = {f"GIT_{role}_{fact}": value for role in ("AUTHOR", "COMMITTER") for fact, value in person.items()}
    message = commit_object(errand.tree, spec).partition(b"\n\n")[2]
    try:
        commit = repository.inspect("commit-tree", "-S", "-p", spec.parent, errand.tree, stdin=message, **people)
    except GitError as error:
        raise BadInput(
            f"commit.gpgsign is set, but signing failed ({' '.join(str(error).split())[:300]}). Make the key usable "
            "without a prompt; a signing program counts only in your global git configuration."
        ) from None
    if outcome := _as_outcome(repository, errand, commit.decode().strip()):
        return outcome
    raise BadInput("Git changed the author or the message while signing; check user.name and user.email.")
