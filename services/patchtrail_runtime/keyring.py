"""Keys, each bound to its one server, and named variables. They live in memory only: the ledger never holds one."""

import hmac
import os

import msgspec
from cachetools import LRUCache

from patchtrail_contracts.providers import Credential
from patchtrail_contracts.sandbox import NamedVariables


class Keyring:
    def __init__(self) -> None:
        self._by_server: dict[str, Credential] = {}
        self._by_run: LRUCache[tuple[str, str], Credential] = LRUCache(10_000)
        self._variables: LRUCache[NamedVariables, dict[str, str]] = LRUCache(1000)
        self._salt = os.urandom(32)

    def add_for_server(self, server: str, credential: Credential) -> None:
        """The operator's key, for any run that uses this server."""
        self._by_server[server] = credential

    def add_for_run(self, run_id: str, server: str, credential: Credential) -> None:
        self._by_run[run_id, server] = credential

    def copy_to_child(self, parent: str, child: str, server: str) -> None:
        if credential := self._by_run.get((parent, server)):
            self._by_run[child, server] = credential

    def key_for(self, run_id: str, server: str) -> Credential:
        """An empty one if there is none."""
        return self._by_run.get((run_id, server)) or self._by_server.get(server, Credential())

    def add_variables(self, values: dict[str, str], named: NamedVariables | None = None) -> NamedVariables:
        """Equal values get one handle, so that their runs share results. `named` is a handle from before a restart."""
        handle = hmac.digest(self._salt, msgspec.json.encode(values, order="sorted"), "sha256").hex()
        named = named or NamedVariables(tuple(sorted(values)), handle)
        self._variables.setdefault(named, values)
        return named

    def variables_for(self, named: NamedVariables | None) -> dict[str, str]:
        return self._variables.get(named, {}) if named else {}

    def secrets(self) -> set[str]:
        return {secret for one in (*self._by_server.values(), *self._by_run.values()) for secret in one.secrets()}
