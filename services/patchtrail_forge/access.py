"""Gives each run the adapter and the token for its forge, and downloads repositories with that token."""

import asyncio
import logging
from collections.abc import Callable

from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.providers import Credential
from patchtrail_contracts.settings import Site, Snapshot
from patchtrail_contracts.workspace import Workspace
from patchtrail_forge.git_remote import Remote
from patchtrail_forge.port import Account, App, Forge, ForgeError, Pull
from patchtrail_forge.registry import ADAPTERS
from patchtrail_forge.submodules import submodule_urls
from patchtrail_runtime.keyring import Keyring
from patchtrail_workspace.git import GitError
from patchtrail_workspace.objects import SUBMODULE
from patchtrail_workspace.trees import Trees

MOST_SUBMODULES = 100


class ForgeAccess:
    """Tokens are kept on the keyring, which also has them redacted, under names that bind each to its forge."""

    def __init__(self, keys: Keyring, trees: Trees, operator: Account) -> None:
        self._keys = keys
        self._trees = trees
        self.set_operator(operator)

    def set_operator(self, account: Account) -> None:
        self.operator = account
        if account.has_credentials:
            self._keys.add_for_server(f"forge {account.site.url}", _credential(account))

    def set_run_token(self, run_id: str, account: Account) -> None:
        if account.has_credentials:
            self._keys.add_for_run(run_id, f"forge {account.site.url}", _credential(account))

    def inherit_token(self, parent: str, child: str, site: Site) -> None:
        self._keys.copy_to_child(parent, child, f"forge {site.url}")

    def account_for(self, run_id: str, site: Site) -> Account:
        held = self._keys.key_for(run_id, f"forge {site.url}")
        if held.access_key_id:
            return Account(site, app=App(held.access_key_id, held.key))
        return Account(site, held.key or None)

    def adapter(self, site: Site) -> type[Forge]:
        if site.kind not in ADAPTERS:
            raise BadInput(f"There is no forge `{site.kind}`; set PATCHTRAIL_FORGE to one of {', '.join(ADAPTERS)}.")
        return ADAPTERS[site.kind]

    async def snapshot(
        self, url: str, account: Account, branch: str | None = None, commit: str | None = None
    ) -> Snapshot:
        basis = await self._trees.basis(url)
        known = {entry.object_id for entry in (await self._trees.entries(basis)).values()} if basis else set()
        snapshot, pack, history = await asyncio.to_thread(Remote(url, account).download, branch, known, commit)
        if not await self._trees.is_stored(snapshot.tree):
            await self._trees.store(url, snapshot.tree, pack, basis)
        return snapshot.replace(history=self._trees.keep(history) if history else None)

    async def with_submodules(
        self, url: str, site: Site, snapshot: Snapshot, may_read: Callable[[str], bool]
    ) -> Snapshot:
        """They are read with no token, or else a repository could have a private one copied into its runs."""
        trees: dict[str, str] = {}
        wanted = await self._submodules(url, snapshot.tree)
        for number, (address, commit) in enumerate(wanted):
            if number >= MOST_SUBMODULES or commit in trees or not may_read(address):
                continue
            try:
                trees[commit] = await self._stored_tree(address, Account(site), commit)
            except (ForgeError, GitError) as error:
                logging.getLogger(__name__).warning("A submodule of %s stays empty: %s", url, error)
            else:
                wanted += await self._submodules(address, trees[commit])
        return snapshot.replace(submodules=tuple(trees.items()))

    async def _submodules(self, url: str, tree: str) -> list[tuple[str, str]]:
        """The URL and the commit of each."""
        if not (listed := await self._trees.read(Workspace(tree), ".gitmodules")):
            return []
        entries = await self._trees.entries(tree)
        commits = {path: entry.object_id for path, entry in entries.items() if entry.mode == SUBMODULE}
        urls = await asyncio.to_thread(dict, submodule_urls(url, listed.content))
        return [(address, commits[path]) for path, address in urls.items() if path in commits]

    async def _stored_tree(self, url: str, account: Account, commit: str) -> str:
        tree = (await asyncio.to_thread(Remote(url, account).read_commit, commit)).split()[1].decode()
        return tree if await self._trees.is_stored(tree) else (await self.snapshot(url, account, commit=commit)).tree

    async def default_branch(self, url: str, account: Account) -> str:
        return await asyncio.to_thread(Remote(url, account).default_branch)

    async def read_file(self, url: str, account: Account, revision: str, path: str) -> bytes:
        return await asyncio.to_thread(Remote(url, account).read_file, revision, path)

    async def pull_patch(self, url: str, account: Account, pull: Pull) -> tuple[str, bytes]:
        return await asyncio.to_thread(Remote(url, account).pull_patch, pull)


def _credential(account: Account) -> Credential:
    app = account.app
    return Credential(app.key, access_key_id=app.id) if app else Credential(account.token or "")
