"""Where the host's package managers are set to download from, copied for a sandbox without credentials.

Only the named settings are read. Each is written to its tool's file in the sandbox's home, so that a project's own
settings win over it as they do on the host. Every function blocks.
"""

import configparser
import itertools
import json
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urljoin
from urllib.request import getproxies_environment
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from patchtrail_sandbox.environments.toolchain import read_only_view
from patchtrail_sandbox.network.allow_list import Address
from patchtrail_sandbox.plan import HOME, RUN, Mount, View

_VARIABLES = re.compile(
    r"pip_((extra_)?index_url|find_links|trusted_host)|uv_(default_index|(extra_)?index(_url)?|find_links)"
    r"|(p?npm|bun)_config_registry|yarn_(npm_)?registry(_server)?|corepack_(npm_registry|integrity_keys)"
    r"|go(proxy|sumdb|noproxy|nosumdb|private)|cargo_registries_\w+_index",
    re.IGNORECASE,
)
_PROXIES = re.compile(r"(https?|all|no)_proxy", re.IGNORECASE)
_CERTIFICATES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT"),
    *("NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO"),
)
_PIP = ("index-url", "extra-index-url", "find-links", "trusted-host", "no-index")
_UV = ("index-url", "extra-index-url", "find-links", "index-strategy", "allow-insecure-host", "native-tls", "no-index")
_UV_INDEX = ("name", "url", "default", "explicit", "format")
_NPM = re.compile(r"(@[\w.-]+:)?registry|strict-ssl|replace-registry-host|omit-lockfile-registry-resolved")
_MAVEN = {"mirror": ("id", "mirrorOf", "url"), "repository": ("id", "url"), "pluginRepository": ("id", "url")}
# A proxy's address may have no scheme.
_CREDENTIALS = re.compile(r"(?:^|(?<=://))[^\s/]*@")
_FOLDER = re.compile(r"(?:^|(?<=\s))(?:file://)?(/\S+)")
_PAGES_READ = 20


class ToolSettings:
    def __init__(self, proxy: Address | None) -> None:
        """`proxy` is the sandbox's way out. With none it has the whole network, and uses the host's proxy itself."""
        #: By their paths in the sandbox's home.
        self.files: dict[str, bytes] = {}
        #: The values that were copied, which name the registries.
        self.values: list[str] = []
        self.variables = self._only(filter(_VARIABLES.fullmatch, os.environ), os.environ)
        if not proxy:
            self.variables |= self._only(filter(_PROXIES.fullmatch, os.environ), os.environ)
        #: The host's own proxy, by scheme.
        self.upstream = getproxies_environment()
        self._home = Path.home()
        self._config = Path(os.environ.get("XDG_CONFIG_HOME") or self._home / ".config")
        self._shared = [Path(folder) for folder in (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")]
        for read in (self._pip, self._uv, self._npm, self._cargo, self._go):
            # The tool itself refuses such a file, and the other tools should still work.
            with suppress(configparser.Error, tomllib.TOMLDecodeError, AttributeError):
                read()
        self._maven(proxy)

    @property
    def view(self) -> View:
        """The variables, and the folders and certificates that the settings name."""
        paths = {name: Path(os.environ.get(name, "")) for name in _CERTIFICATES}
        found = {name: path.resolve() for name, path in paths.items() if path.is_absolute() and path.exists()}
        # Not at the host's own paths, where an image has its own files or none.
        places = {name: f"{RUN}/network/{name}" for name in found}
        mounts = tuple(Mount(found[name], place) for name, place in places.items())
        return View(mounts, variables=self.variables | places) + read_only_view(self.folders)

    @property
    def folders(self) -> list[Path]:
        """Registries that are folders of the host."""
        named = [Path(unquote(path)) for value in self.values for path in _FOLDER.findall(value)]
        return [*named, *(linked for folder in named for linked in _linked_folders(folder))]

    def _pip(self) -> None:
        parser = configparser.RawConfigParser(strict=False)
        folders = (
            *(folder / "pip" for folder in self._shared),
            Path("/etc"),
            self._home / ".pip",
            self._config / "pip",
        )
        named = os.environ.get("PIP_CONFIG_FILE", "")
        for file in (*(f"{folder}/pip.conf" for folder in folders), named) if named != os.devnull else ():
            parser.read_string(_text(file))
        sections = (parser[name] for name in ("global", "install") if name in parser)
        found = {key.replace("_", "-"): value for section in sections for key, value in section.items()}
        kept = {key: self._copy(" ".join(found[key].split())) for key in _PIP if key in found}
        self._use_proxy(found.get("proxy"))
        self._write(".config/pip/pip.conf", kept | self._certificates("cert", found), "[global]\n")

    def _uv(self) -> None:
        files = [folder / "uv/uv.toml" for folder in (Path("/etc"), *self._shared, self._config)]
        kept: dict[str, Any] = {}
        for file in [os.environ["UV_CONFIG_FILE"]] if os.environ.get("UV_CONFIG_FILE") else files:
            found = tomllib.loads(_text(file))
            indexes = [self._only(_UV_INDEX, index) for index in found.get("index", ())] + kept.get("index", [])
            kept |= self._only(_UV, found) | {"index": indexes, "pip": self._only(_UV, found.get("pip", {}))}
        self._write(".config/uv/uv.toml", {key: _toml(value) for key, value in kept.items() if value})

    def _npm(self) -> None:
        variables = {name.lower(): value for name, value in os.environ.items()}
        shared = [variables.get("npm_config_globalconfig", ""), "/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc"]
        found: dict[str, str] = {}
        for file in (*shared, self._config / "pnpm/rc", variables.get("npm_config_userconfig", self._home / ".npmrc")):
            found |= _assignments(file)
        kept = {key: self._copy(_expanded(value)) for key, value in found.items() if _NPM.fullmatch(key)}
        self._use_proxy(os.path.expandvars(found.get("https-proxy") or found.get("proxy", "")))
        self._write(".npmrc", kept | self._certificates("cafile", found))

    def _cargo(self) -> None:
        home = Path(os.environ.get("CARGO_HOME") or self._home / ".cargo")
        found = tomllib.loads(_text(home / "config") or _text(home / "config.toml"))
        tables = {"source": ("replace-with", "registry", "local-registry", "directory"), "registries": ("index",)}
        kept: dict[str, dict[str, Any]] = {
            table: {name: self._only(keys, entry) for name, entry in found.get(table, {}).items()}
            for table, keys in tables.items()
        }
        kept["http"] = self._certificates("cainfo", found.get("http", {}))
        self._use_proxy(os.environ.get("CARGO_HTTP_PROXY") or found.get("http", {}).get("proxy"))
        # As dotted keys, which a setup command can add its own tables to.
        lines = {f"{table}.{json.dumps(key)}": _toml(value) for table in kept for key, value in kept[table].items()}
        self._write(".cargo/config.toml", lines)

    def _go(self) -> None:
        found = _assignments(os.environ.get("GOENV") or self._config / "go/env")
        self._write(".config/go/env", self._only(filter(_VARIABLES.fullmatch, found), found))

    def _maven(self, proxy: Address | None) -> None:
        """Maven takes its proxy from no variable, so it always gets a file."""
        settings = Element("settings")
        proxies, mirrors = SubElement(settings, "proxies"), SubElement(settings, "mirrors")
        if proxy:
            for scheme in ("https", "http"):
                _add(proxies, "proxy", {"id": scheme, "protocol": scheme, "host": proxy.host, "port": str(proxy.port)})
        profile = _add(SubElement(settings, "profiles"), "profile", {"id": "host"})
        _add(settings, "activeProfiles", {"activeProfile": "host"})
        lists = {"repository": "repositories", "pluginRepository": "pluginRepositories"}
        parents = {"mirror": mirrors} | {tag: SubElement(profile, name) for tag, name in lists.items()}
        with suppress(ElementTree.ParseError):
            found = ElementTree.fromstring(_text(self._home / ".m2/settings.xml"))
            active = {name.text for name in found.iterfind(".//{*}activeProfile")}
            places = found.findall("{*}mirrors") + [
                each
                for each in found.iterfind(".//{*}profile")
                if each.findtext("{*}id") in active or each.findtext(".//{*}activeByDefault") == "true"
            ]
            for tag, keys in _MAVEN.items():
                for entry in (entry for place in places for entry in place.iterfind(f".//{{*}}{tag}")):
                    _add(parents[tag], tag, {key: self._copy(_expanded(_field(entry, key))) for key in keys})
            for entry in found.iterfind(".//{*}proxy"):
                if _field(entry, "active") != "false":
                    user, password = (quote(_field(entry, key), "") for key in ("username", "password"))
                    self._use_proxy(f"http://{user}:{password}@{_field(entry, 'host')}:{_field(entry, 'port') or 8080}")
                    self.upstream.setdefault("no", _field(entry, "nonProxyHosts").replace("|", ",").replace("*", ""))
        self.files[".m2/settings.xml"] = ElementTree.tostring(settings)

    def _copy(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._copy(item) for item in value]
        if isinstance(value, str):
            self.values.append(value := _CREDENTIALS.sub("", value))
        return value

    def _only(self, keys: Iterable[str], found: Mapping[str, Any]) -> dict[str, Any]:
        return {key: self._copy(found[key]) for key in keys if key in found}

    def _certificates(self, key: str, found: Mapping[str, str]) -> dict[str, str]:
        text = _text(os.path.expanduser(found.get(key, "")))
        certificates = re.findall(r"(?s)-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", text)
        if not certificates:
            return {}
        self.files[path := f".config/certificates/{key}.pem"] = "\n".join([*certificates, ""]).encode()
        return {key: f"{HOME}/{path}"}

    def _use_proxy(self, url: str | None) -> None:
        """The variables win, and then the first tool that has a proxy."""
        if url and url not in ("false", "null"):
            self.upstream.setdefault("all", url)

    def _write(self, path: str, settings: Mapping[str, str], heading: str = "") -> None:
        if settings:
            self.files[path] = (heading + "".join(f"{key}={value}\n" for key, value in settings.items())).encode()


def _text(file: str | Path) -> str:
    try:
        return Path(file).read_text("utf-8-sig", errors="replace")
    except OSError:
        return ""


def _linked_folders(index: Path) -> set[Path]:
    """The folders beside a Python index that hold its files, as a sample of its pages shows."""
    pages = itertools.islice(index.glob("*/index.html"), _PAGES_READ)
    links = (urljoin(page.as_uri(), link) for page in pages for link in re.findall(r'href="([^"#]+)', _text(page)))
    files = (Path(os.path.normpath(unquote(link.removeprefix("file://")))) for link in links)
    return {folder for file in files for folder in file.parents if folder.parent == index.parent}


def _assignments(file: str | Path) -> dict[str, str]:
    lines = (line.partition("=") for line in _text(file).splitlines())
    return {key.strip(): value.strip().strip("\"'") for key, _, value in lines}


def _expanded(value: str) -> str:
    """npm writes a variable as ${NAME}, and Maven as ${env.NAME}."""
    return os.path.expandvars(value.replace("${env.", "${"))


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)


def _field(entry: Element, name: str) -> str:
    return entry.findtext(f"{{*}}{name}", "").strip()


def _add(parent: Element, tag: str, fields: Mapping[str, str]) -> Element:
    element = SubElement(parent, tag)
    for name, text in fields.items():
        SubElement(element, name).text = text
    return element
