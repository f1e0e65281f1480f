"""Install pinned builds of the servers into the user's cache, without root."""

import asyncio
import hashlib
import io
import logging
import platform
import shutil
import sys
import tarfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from patchtrail.home import private_folder, programs_folder
from patchtrail.local.servers.locks import locked
from patchtrail.local.servers.trim import trim
from patchtrail_contracts.errors import BadInput
from patchtrail_runtime.http_client import http_request

log = logging.getLogger(__name__)

CONDA_BUILDS = {
    "postgres": ("postgresql", "18.6"),
    "nats-server": ("nats-server", "2.15.0"),
    "bwrap": ("bubblewrap", "0.11.1"),
}
DEBIAN_NATS = "https://deb.debian.org/debian/pool/main/n/nats-server/nats-server_{build}.deb"
DEBIAN_NATS_BUILDS = {
    "x86_64": ("2.9.10-1+b3_amd64", "9f69ebb6f612e652382fde175622160dcd81fd97f2356f5da80bb5c3f48513dd"),
    "aarch64": ("2.9.10-1+b3_arm64", "7748c8906ffbaf4f08018c61eeeb5f5e57b4f7bd5307415a802450141b0ee8cd"),
}


def fetch(name: str, major: int | None = None) -> Path:
    """Give the program's path. Of several processes that ask at once, one fetches and the others wait."""
    package, version = CONDA_BUILDS[name]
    if major and not version.startswith(f"{major}."):
        version = str(major)
    folder = private_folder(programs_folder(), cure="set XDG_CACHE_HOME to a folder that you can write to")
    sources: dict[Path, Callable[[Path], None]] = {
        folder / f"{package}-{version}": partial(_install_from_conda, f"{package} {version}.*")
    }
    if name == "nats-server" and sys.platform == "linux" and platform.machine() in DEBIAN_NATS_BUILDS:
        build, sha256 = DEBIAN_NATS_BUILDS[platform.machine()]
        sources[folder / f"{package}-{build}"] = partial(install_from_debian, DEBIAN_NATS.format(build=build), sha256)
    log.info("Fetching %s into %s (once)", name, folder)
    with locked(folder / f"{package}.lock"):
        for prefix in sources:
            if (prefix / "bin" / name).exists() and not unfinished_marker(prefix).exists():
                return prefix / "bin" / name
        for prefix, install in sources.items():
            unfinished_marker(prefix).touch()
            shutil.rmtree(prefix, ignore_errors=True)
            try:
                install(prefix)
            except Exception as error:
                cause = " ".join(str(error).split())[:300]
            else:
                unfinished_marker(prefix).unlink()
                return prefix / "bin" / name
    wanted = f"{package} {major}" if major else package
    raise BadInput(f"Cannot fetch {name} ({cause}); check the network, or install {wanted} yourself.")


def unfinished_marker(prefix: Path) -> Path:
    """A conda prefix cannot be built aside and then moved, so this file exists until the fetch is complete."""
    return Path(f"{prefix}.unfinished")


def _install_from_conda(spec: str, prefix: Path) -> None:
    import rattler

    downloads = Path(f"{prefix}.downloads")

    async def install() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            [spec],
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)

    try:
        asyncio.run(install())
    finally:
        shutil.rmtree(downloads, ignore_errors=True)
    trim(prefix)


def install_from_debian(url: str, sha256: str, prefix: Path) -> None:
    """Take nats-server, and nothing else, out of Debian's package."""
    program = prefix / "bin" / "nats-server"
    with http_request("GET", url, timeout_s=60) as response:
        package = response.read()
    if hashlib.sha256(package).hexdigest() != sha256:
        raise ValueError(f"{url} does not have the expected SHA-256")
    with tarfile.open(fileobj=io.BytesIO(_data_archive(package))) as archive:
        content = archive.extractfile(f"./usr/sbin/{program.name}")
        assert content is not None
        program.parent.mkdir(parents=True, exist_ok=True)
        program.write_bytes(content.read())
    program.chmod(0o755)


def _data_archive(package: bytes) -> bytes:
    """A Debian package is an `ar` file: 8 bytes of magic, then members of even length, each under a 60-byte header."""
    offset = 8
    while True:
        header = package[offset : offset + 60]
        size = int(header[48:58])
        if header.startswith(b"data.tar"):
            return package[offset + 60 : offset + 60 + size]
        offset += 60 + size + size % 2
