"""Takes out of a fetched conda prefix what a server never uses, which is about a third of it."""

import shutil
import struct
from pathlib import Path

UNUSED_FOLDERS = (
    "conda-meta",
    "etc/conda",
    "include",
    "lib/pgxs",
    "man",
    "sbin",
    "share/doc",
    "share/gtk-doc",
    "share/info",
    "share/locale",
    "share/man",
    "share/terminfo",
)
UNUSED_FILES = (
    # Static libraries, and the compiler's other runtimes.
    *("lib/*.a", "lib/libgomp*", "lib/libitm*", "lib/libquadmath*"),
    # Tools that come with Postgres's libraries, and the libraries that only those tools load.
    *("bin/ecpg", "bin/ldap*", "bin/openssl", "bin/gen*", "bin/icu*", "bin/k*", "bin/*lz4*", "bin/*zstd*", "bin/x*"),
    *("lib/libecpg*", "lib/libicutest*", "lib/libicutu*", "lib/libkadm5*", "lib/libform*", "lib/libmenu*"),
    # Postgres's tools for replicas, benchmarks and physical backups.
    *("bin/pgbench", "bin/pg_*backup", "bin/pg_createsubscriber", "bin/pg_re[cw]*", "bin/pg_test_*", "bin/pg_wal*"),
)
_ELF64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"


def trim(prefix: Path) -> None:
    for unused in UNUSED_FOLDERS:
        shutil.rmtree(prefix / unused, ignore_errors=True)
    for file in {file for pattern in UNUSED_FILES for file in prefix.glob(pattern)}:
        file.unlink()
    for file in (*prefix.glob("lib/*.so*"), *prefix.glob("bin/*")):
        if file.is_file() and not file.is_symlink():
            _drop_symbols(file)


def _drop_symbols(file: Path) -> None:
    """Keep only the segments, which are all that a loader reads. libstdc++ alone has 20 MB after them."""
    content = bytearray(file.read_bytes())
    if not content.startswith(_ELF64_LITTLE_ENDIAN):
        return
    table, entry_size, entries = struct.unpack_from("<Q14xHH", content, 0x20)
    segments = (struct.unpack_from("<8xQ16xQ", content, table + number * entry_size) for number in range(entries))
    end = max(table + entries * entry_size, *(offset + size for offset, size in segments))
    # The table of sections goes too, so the header must say that there is none.
    content[0x28:0x30], content[0x3C:0x40] = bytes(8), bytes(4)
    mode = file.stat().st_mode
    file.unlink()
    file.write_bytes(content[:end])
    file.chmod(mode)
