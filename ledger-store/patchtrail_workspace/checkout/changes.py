"""Reads the work in a checkout as a patch: a branch's commits, or what is not committed yet."""

from patchtrail_contracts.errors import BadInput
from patchtrail_workspace.checkout import snapshot
from patchtrail_workspace.checkout.repository import Repository
from patchtrail_workspace.git import WHOLE_DIFF, GitError


def merge_base(repository: Repository, ref: str) -> str:
    # A clone in CI often has the base branch only under its remote's name.
    names = () if ref.startswith("-") else (ref, f"origin/{ref}")
    commit = next(filter(None, (repository.resolve(f"{name}^{{commit}}") for name in names)), None)
    is_shallow = repository.git("rev-parse", "--is-shallow-repository") == "true"
    deepen = "this clone is shallow, so run `git fetch --unshallow` (in GitHub Actions, set `fetch-depth: 0`)"
    if not commit:
        latest = ("--sort=-committerdate", "--count=5", "--format=%(refname:short)", "refs/heads")
        correct = f"fetch it, or name another, such as {', '.join(repository.git('for-each-ref', *latest).split())}"
        raise BadInput(f"{repository.root} has no commit {ref}; {deepen if is_shallow else correct}.")
    try:
        return repository.git("merge-base", commit, "HEAD")
    except GitError:
        raise BadInput(f"HEAD and {ref} share no commit; {deepen if is_shallow else 'name another base'}.") from None


def patch_since(repository: Repository, commit: str, uncommitted: bool) -> bytes:
    head = repository.git("rev-parse", "--verify", "HEAD")
    return repository.inspect(*WHOLE_DIFF, commit, _tree_to_commit(repository, head) if uncommitted else head, "--")


def _tree_to_commit(repository: Repository, head: str) -> str:
    """What `git add -A` and a commit would store, less untracked secrets, made without the user's index."""
    repository.require_working_tree()
    (repository.scratch_git_dir / "HEAD").write_text(f"{head}\n")
    # A name that ends in a slash is a repository inside this one.
    paths = [path for path in snapshot.uncommitted_paths(repository, "all") if not path.endswith(b"/")]
    secrets = set(snapshot.untracked_secrets(repository))
    (repository.scratch_git_dir / "index").unlink(missing_ok=True)
    repository.inspect("read-tree", head)
    options = ("--add", "--remove", "--replace", "-z", "--stdin")
    repository.inspect("update-index", *options, stdin=b"".join(path + b"\0" for path in sorted(set(paths) - secrets)))
    return repository.inspect("write-tree", "--missing-ok").decode().strip()
