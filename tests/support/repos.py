"""Small git repositories for tests."""

import subprocess

from patchtrail_contracts.workspace import Workspace


def git(repo, *arguments, stdin=None):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.run(["git", *identity, *arguments], cwd=repo, input=stdin, check=True, capture_output=True).stdout


def write_files(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content if isinstance(content, bytes) else content.encode())


def make_repo(folder, files, branch="main"):
    """A repository with one commit of `files`, a mapping from path to text or bytes."""
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-q", "-b", branch)
    write_files(folder, files)
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Start")
    return folder


async def store_head(trees, repo):
    """Put the repository's HEAD in the ledger, and return it as a workspace."""
    tree = git(repo, "rev-parse", "HEAD^{tree}").decode().strip()
    await trees.store(str(repo), tree, git(repo, "pack-objects", "--revs", "--stdout", stdin=f"{tree}\n".encode()))
    return Workspace(tree)
