"""Become a server that dies with its parent: `launcher.py PARENT SIGNAL UID PROGRAM ARGUMENT...`.

This is a script, because `preexec_fn` is unsafe in a process with threads.
"""

import ctypes
import os
import sys

PR_SET_PDEATHSIG = 1
PR_SET_SECUREBITS = 28
PR_CAP_AMBIENT = 47
PR_CAP_AMBIENT_RAISE = 2
SECBIT_NO_SETUID_FIXUP = 4
CAP_DAC_OVERRIDE = 1
CAPABILITY_VERSION_3 = 0x20080522

libc = ctypes.CDLL(None, use_errno=True)


def prctl(option: int, first: int, second: int = 0) -> None:
    libc.prctl(option, *map(ctypes.c_ulong, (first, second, 0, 0)))


def become(uid: int) -> None:
    """Leave root, but keep its right to pass through folders such as /root, so that none has to be opened up."""
    if sys.platform == "linux":
        prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP)
    os.setgroups([])
    os.setgid(uid)
    os.setuid(uid)
    if sys.platform == "linux":
        only = 1 << CAP_DAC_OVERRIDE
        libc.capset((ctypes.c_uint32 * 2)(CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)(only, only, only))
        prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_DAC_OVERRIDE)


def main() -> None:
    parent, death_signal, uid = map(int, sys.argv[1:4])
    if uid != os.geteuid():
        become(uid)
    # A change of user clears the signal, so it is set afterwards.
    if sys.platform == "linux":
        prctl(PR_SET_PDEATHSIG, death_signal)
    if os.getppid() == parent:
        os.execv(sys.argv[4], sys.argv[4:])


if __name__ == "__main__":
    main()
