"""What a bubblewrap sandbox uses, read from its own /proc and file systems. This needs no cgroup and no privilege."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from patchtrail_contracts.sandbox import Limit
from patchtrail_sandbox.policy import MB, Policy

_INODE_BYTES = 1024


def exceeded_by_processes(proc: Path, policy: Policy) -> Limit | None:
    processes = [proc / name for name in os.listdir(proc) if name.isdigit()]
    if len(processes) > policy.processes:
        return "processes"
    statuses = b"".join(_read(process / "status") for process in processes)
    if _total(statuses, b"Threads") > policy.processes:
        return "processes"
    most_kb = policy.memory_mb * 1024
    if _total(statuses, b"RssAnon|RssShmem|VmSwap") > most_kb and sum(map(_own_share_kb, processes)) > most_kb:
        return "memory"
    return None


def bytes_used(file_systems: Iterable[Path]) -> int:
    return sum(
        (state.f_blocks - state.f_bfree) * state.f_frsize + (state.f_files - state.f_ffree) * _INODE_BYTES
        for state in map(os.statvfs, file_systems)
    )


def room_for(policy: Policy) -> int:
    """More than the limit, so that the watch sees it passed before a write fails and the command tidies up."""
    return (policy.disk_mb + 256) * MB


def _own_share_kb(process: Path) -> int:
    """Dearer to read than the resident size, but pages that forked workers share count once."""
    shares = _read(process / "smaps_rollup")
    return _total(shares or _read(process / "status"), b"Pss_Anon|Pss_Shmem|SwapPss|RssAnon|RssShmem|VmSwap")


def _total(text: bytes, fields: bytes) -> int:
    return sum(map(int, re.findall(rb"^(?:%b):\s+(\d+)" % fields, text, re.MULTILINE)))


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:  # The process has ended.
        return b""
