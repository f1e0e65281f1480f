"""Gives each run the adapter and the token for its forge, and downloads repositories with that token."""

import asyncio

from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.providers import Credential
from patchtrail_contracts.settings import Site, Snapshot
from patchtrail_forge.git_remote import Remote
from patchtrail_forge.port import Account, App, Forge, Pull
from patchtrail_forge.registry import ADAPTERS
from patchtrail_runtime.keyring import Keyring
from patchtrail_workspace.trees import Trees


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

    async def default_branch(self, url: str, account: Account) -> str:
        return await asyncio.to_thread(Remote(url, account).default_branch)

    async def read_file(self, url: str, account: Account, revision: str, path: str) -> bytes:
        return await asyncio.to_thread(Remote(url, account).read_file, revision, path)

    async def pull_patch(self, url: str, account: Account, pull: Pull) -> tuple[str, bytes]:
        return await asyncio.to_thread(Remote(url, account).pull_patch, pull)


def _credential(account: Account) -> Credential:
    app = account.app
    return Credential(app.key, access_key_id=app.id) if app else Credential(account.token or "")
