"""The hosts that a setup command may reach."""

import ipaddress
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple, Self
from urllib.parse import urlsplit

REGISTRIES = (
    *("pypi.org", "files.pythonhosted.org", "conda.anaconda.org"),
    # node-gyp takes Node's headers from nodejs.org.
    *("registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "npm.jsr.io", "nodejs.org"),
    # Go's proxy redirects large downloads to Google's storage.
    *("proxy.golang.org", "sum.golang.org", "storage.googleapis.com"),
    *("crates.io", "index.crates.io", "static.crates.io", "static.rust-lang.org"),
    *("repo.maven.apache.org", "repo1.maven.org"),
    *("plugins.gradle.org", "plugins-artifacts.gradle.org", "services.gradle.org"),
    *("rubygems.org", "index.rubygems.org"),
)
PORTS = {"http": 80, "https": 443}
_URL = re.compile(r"https?://[^\s,|]+")


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def of(cls, url: str) -> Self:
        """Raises ValueError unless this is an http or https URL."""
        parts = urlsplit(url)
        if not parts.hostname or parts.scheme not in PORTS:
            raise ValueError("not an http or https URL")
        return cls(parts.hostname.removesuffix("."), parts.port or PORTS[parts.scheme])

    @property
    def authority(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        return self.host in ("localhost", "127.0.0.1")

    def __str__(self) -> str:
        """As the operator would list it."""
        return self.authority.removesuffix(f":{self.port}") if self.port in PORTS.values() else self.authority


class AllowList:
    def __init__(self, listed: Iterable[str], settings: Iterable[str]) -> None:
        """`listed` are the operator's hosts, and `settings` are values that may hold the URLs of registries."""
        addresses = {Address(host, PORTS["https"]) for host in REGISTRIES}
        for entry in listed:
            urls = [entry] if "://" in entry else [f"{scheme}://{entry}" for scheme in PORTS]
            addresses.update(_addresses(urls))
        self._patterns = {address for address in addresses if "*" in address.host}
        #: These are reached wherever the host's resolver says that they are.
        self.named = addresses - self._patterns | set(_addresses(_URL.findall(" ".join(settings))))

    def matches_pattern(self, address: Address) -> bool:
        """Anyone may own such a name and point it anywhere, so it must also prove to be public."""
        return any(address.port == port and fnmatchcase(address.host, host) for host, port in self._patterns)


def is_public(ip: str) -> bool:
    address = ipaddress.ip_address(ip)
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_global and not address.is_multicast


def _addresses(urls: Iterable[str]) -> Iterable[Address]:
    for url in urls:
        try:
            yield Address.of(url)
        except ValueError:  # The tool that has this setting cannot use it either.
            continue
