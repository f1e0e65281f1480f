"""Model keys and named variables. They live in memory only: the ledger records that a run needs one, never the key."""

import hmac
import os

import msgspec
from cachetools import LRUCache

from patchtrail_contracts.sandbox import NamedVariables


class Keyring:
    def __init__(self) -> None:
        self._by_server: dict[str, str] = {}
        self._by_run: LRUCache[str, str] = LRUCache(10_000)
        self._variables: LRUCache[NamedVariables, dict[str, str]] = LRUCache(1000)
        self._salt = os.urandom(32)

    def add_for_server(self, base_url: str, key: str) -> None:
        """The operator's key, for any run that uses this server."""
        self._by_server[base_url] = key

    def add_for_run(self, run_id: str, key: str) -> None:
        self._by_run[run_id] = key

    def copy_to_child(self, parent: str, child: str) -> None:
        """A child run that uses its parent's model server may use its key."""
        if key := self._by_run.get(parent):
            self._by_run[child] = key

    def key_for(self, run_id: str, base_url: str) -> str | None:
        return self._by_run.get(run_id) or self._by_server.get(base_url)

    def add_variables(self, values: dict[str, str], named: NamedVariables | None = None) -> NamedVariables:
        """Equal values get one handle, so that their runs share results. `named` is a handle from before a restart."""
        handle = hmac.digest(self._salt, msgspec.json.encode(values, order="sorted"), "sha256").hex()
        named = named or NamedVariables(tuple(sorted(values)), handle)
        self._variables.setdefault(named, values)
        return named

    def variables_for(self, named: NamedVariables | None) -> dict[str, str]:
        return self._variables.get(named, {}) if named else {}

    def secrets(self) -> set[str]:
        return {*self._by_server.values(), *self._by_run.values()}
