"""Adds one branch to a repository, and leaves its files, index, HEAD and stash alone."""

import re

from patchtrail_contracts.checkout_operations import CheckoutOutcome, MakeBranch, SignCommit
from patchtrail_contracts.commit import commit_object
from patchtrail_contracts.errors import BadInput
from patchtrail_workspace.checkout.repository import Repository
from patchtrail_workspace.git import GitError, identity_variables

_SIGNATURE = re.compile(rb"^gpgsig (.*\n(?: .*\n)*)", re.MULTILINE)
_MUST_NOT_EXIST = ""


def make(repository: Repository, operation: MakeBranch) -> CheckoutOutcome:
    ref = f"refs/heads/{operation.branch}"
    if existing := repository.resolve(ref):
        if outcome := _as_outcome(repository, operation, existing):
            return outcome
        raise BadInput(
            f"The branch {operation.branch} exists and holds another commit; rename it with `git branch -m`."
        )

    objects = {"GIT_OBJECT_DIRECTORY": str(repository.common_folder / "objects")}
    try:
        repository.inspect("cat-file", "-e", f"{operation.spec.parent}^{{tree}}")
    except GitError:
        raise BadInput(f"{repository.root} lacks {operation.spec.parent}, where the run began; fetch it.") from None
    # The commit is made in the scratch git folder, so that a failure leaves nothing in the repository.
    repository.inspect("index-pack", "--stdin", stdin=operation.pack)
    repository.inspect("rev-list", "--objects", "--quiet", operation.tree, "--")
    spec = operation.spec
    if repository.enabled("commit.gpgsign", False) and not spec.signature:
        spec = spec.replace(signature=_signed(repository, operation).signature)
    body = commit_object(operation.tree, spec)
    repository.inspect("unpack-objects", "-q", stdin=operation.pack, **objects)
    commit = repository.inspect("hash-object", "-w", "-t", "commit", "--stdin", stdin=body, **objects).decode().strip()
    repository.git("update-ref", "--no-deref", "-m", "patchtrail", ref, commit, _MUST_NOT_EXIST)
    return CheckoutOutcome(commit=commit, signature=spec.signature)


def sign(repository: Repository, operation: SignCommit) -> CheckoutOutcome:
    repository.inspect("index-pack", "--stdin", stdin=operation.pack)
    repository.inspect("hash-object", "-w", "-t", "commit", "--stdin", stdin=operation.parent)
    return _signed(repository, operation)


def _as_outcome(repository: Repository, operation: MakeBranch | SignCommit, commit: str) -> CheckoutOutcome | None:
    """The operation's outcome, if this is its commit, signed or not."""
    body = repository.inspect("cat-file", "commit", commit)
    header = _SIGNATURE.search(body.partition(b"\n\n")[0] + b"\n")
    signature = header[1].replace(b"\n ", b"\n").decode(errors="replace") if header else None
    if body != commit_object(operation.tree, operation.spec.replace(signature=signature)):
        return None
    return CheckoutOutcome(commit=commit, signature=signature)


def _signed(repository: Repository, operation: MakeBranch | SignCommit) -> CheckoutOutcome:
    spec = operation.spec
    people = identity_variables(NAME=spec.author.name, EMAIL=spec.author.email, DATE=f"@{spec.timestamp} +0000")
    message = commit_object(operation.tree, spec).partition(b"\n\n")[2]
    try:
        commit = repository.inspect("commit-tree", "-S", "-p", spec.parent, operation.tree, stdin=message, **people)
    except GitError as error:
        raise BadInput(
            f"commit.gpgsign is set, but signing failed ({' '.join(str(error).split())[:300]}). Make the key usable "
            "without a prompt; a signing program counts only in your global git configuration."
        ) from None
    if outcome := _as_outcome(repository, operation, commit.decode().strip()):
        return outcome
    raise BadInput("Git changed the author or the message while signing; check user.name and user.email.")
