"""Ubuntu's AppArmor, from 24.04 on, denies user namespaces to a program that has no profile which allows them."""

import re
import shlex
from pathlib import Path

RESTRICTION = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_PROFILE = "/etc/apparmor.d/patchtrail-bwrap"
_DENIED = re.compile(r"Permission denied|Operation not permitted|No permissions to creat")


def cure(program: Path, complaint: str) -> str | None:
    """What to run, if this is why `program` did not start."""
    if not (_DENIED.search(complaint) and RESTRICTION.exists() and RESTRICTION.read_text().strip() == "1"):
        return None
    # A profile attaches to the real path, and not to a link.
    profile = f'abi <abi/4.0>, profile patchtrail-bwrap "{program.resolve()}" flags=(unconfined) {{ userns, }}'
    return (
        "AppArmor denies it user namespaces, as Ubuntu does from 24.04 on. Allow them for this one program with "
        f"`echo {shlex.quote(profile)} | sudo tee {_PROFILE} && sudo apparmor_parser -r {_PROFILE}`, and try again"
    )
