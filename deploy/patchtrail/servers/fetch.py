"""Install pinned builds of the servers into the user's cache, without root."""

import asyncio
import hashlib
import io
import logging
import platform
import shutil
import sys
import tarfile
import urllib.request
from pathlib import Path

from patchtrail.home import private_folder, programs_folder
from patchtrail.servers.locks import locked
from patchtrail_contracts.errors import BadInput

log = logging.getLogger(__name__)

CONDA_BUILDS = {
    "postgres": ("postgresql", "18.6.*"),
    "nats-server": ("nats-server", "2.12.*"),
    "bwrap": ("bubblewrap", "0.11.1.*"),
}
DEBIAN_NATS = "https://deb.debian.org/debian/pool/main/n/nats-server/nats-server_{build}.deb"
DEBIAN_NATS_BUILDS = {
    "x86_64": ("2.9.10-1+b3_amd64", "9f69ebb6f612e652382fde175622160dcd81fd97f2356f5da80bb5c3f48513dd"),
}


def fetch(name: str, major: int | None = None) -> Path:
    """Give the program's path. Of several processes that ask at once, one fetches and the others wait."""
    package, version = CONDA_BUILDS[name]
    if major and not version.startswith(f"{major}."):
        version = f"{major}.*"
    folder = private_folder(programs_folder(), cure="set XDG_CACHE_HOME to a folder that you can write to")
    prefix = folder / f"{package}-{version.removesuffix('.*')}"
    program = prefix / "bin" / name
    # A conda prefix cannot be built aside and moved, so a marker tells an unfinished one.
    unfinished = Path(f"{prefix}.unfinished")
    with locked(Path(f"{prefix}.lock")):
        if unfinished.exists() or not program.exists():
            log.info("Fetching %s into %s", name, folder)
            unfinished.touch()
            shutil.rmtree(prefix, ignore_errors=True)
            try:
                _install(f"{package} {version}", program)
            except Exception as error:
                cause = " ".join(str(error).split())[:300]
                raise BadInput(
                    f"Cannot fetch {name} ({cause}); check the network, or install {package} {version} on PATH."
                ) from error
            unfinished.unlink()
    return program


def _install(spec: str, program: Path) -> None:
    try:
        asyncio.run(_install_from_conda(spec, program.parent.parent))
    except Exception as error:
        if program.name != "nats-server" or sys.platform != "linux" or platform.machine() not in DEBIAN_NATS_BUILDS:
            raise
        log.debug("conda-forge gave no nats-server: %s", error)
        build, sha256 = DEBIAN_NATS_BUILDS[platform.machine()]
        install_from_debian(DEBIAN_NATS.format(build=build), sha256, program)


async def _install_from_conda(spec: str, prefix: Path) -> None:
    import rattler

    downloads = Path(f"{prefix}.downloads")
    try:
        records = await rattler.solve(
            ["conda-forge"],
            [spec],
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)
    finally:
        shutil.rmtree(downloads, ignore_errors=True)


def install_from_debian(url: str, sha256: str, program: Path) -> None:
    """Take the one program out of a Debian package."""
    with urllib.request.urlopen(url, timeout=60) as response:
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
