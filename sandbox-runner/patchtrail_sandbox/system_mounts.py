"""The host's system folders that a command may see. Configuration is named piece by piece, as it can hold secrets."""

import glob
from pathlib import Path

from patchtrail_sandbox.folders import is_under

_PARTS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share")
PROGRAMS = (*(f"{prefix}/{part}" for prefix in ("", "/usr", "/usr/local") for part in _PARTS), "/nix/store")
_CONFIGURATION = (
    *("alternatives", "ld.so.cache", "localtime", "timezone", "os-release", "mime.types", "protocols", "services"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "crypto-policies"),
    *("pki/ca-trust", "pki/tls/certs", "pki/tls/cert.pem", "pki/java"),
    *("fonts", "java", "java-*", "maven/m2.conf", "maven/logging", "python3*"),
)


def is_system(path: Path) -> bool:
    return any(is_under(path, folder) for folder in PROGRAMS)


def system_paths() -> list[Path]:
    patterns = (*PROGRAMS, *(f"/etc/{name}" for name in _CONFIGURATION))
    return [Path(path) for pattern in patterns for path in glob.glob(pattern) if Path(path).exists()]
