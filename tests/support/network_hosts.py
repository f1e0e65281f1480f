"""Several hosts on one machine: network namespaces that can reach one address and nothing else."""

import fcntl
import secrets
import subprocess
from contextlib import ExitStack, contextmanager


@contextmanager
def network_lock(*, changing):
    """Chromium drops its requests when any address of the machine changes, so tests of each kind take turns."""
    with open(__file__) as file:
        fcntl.flock(file, fcntl.LOCK_EX if changing else fcntl.LOCK_SH)
        yield


def ip(*words):
    subprocess.run(["ip", *words], check=True, capture_output=True)


class Hosts(ExitStack):
    """`hub` is this side's address, and `addresses` are the hosts', in the range that is reserved for such tests."""

    def __init__(self, count):
        super().__init__()
        network, tag = f"198.18.{secrets.randbelow(256)}", secrets.token_hex(3)
        self.hub = f"{network}.1"
        self.addresses = {f"pt{tag}{number}": f"{network}.{number + 2}" for number in range(count)}

    def __enter__(self):
        with network_lock(changing=True), ExitStack() as making:
            for name, address in self.addresses.items():
                ip("netns", "add", name)
                making.callback(ip, "netns", "delete", name)
                ip("link", "add", name, "type", "veth", "peer", "name", "eth0", "netns", name)
                # Left to the kernel, the link would go and an IPv6 address would come after the lock is released.
                making.callback(ip, "link", "delete", name)
                ip("link", "set", name, "addrgenmode", "none")
                ip("address", "add", self.hub, "peer", address, "dev", name)
                ip("link", "set", name, "up")
                ip("-n", name, "address", "add", address, "peer", self.hub, "dev", "eth0")
                for device in ("eth0", "lo"):
                    ip("-n", name, "link", "set", device, "up")
            self.push(making.pop_all())
        return self

    def __exit__(self, *error):
        with network_lock(changing=True):
            return super().__exit__(*error)


def inside(name, hidden):
    """A command prefix that runs on that host, where the folder `hidden` is empty."""
    return ["ip", "netns", "exec", name, "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', str(hidden)]


def certify(folder, address):
    """A certificate for the address, which is its own authority, and its key."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    subject = ["-subj", "/CN=patchtrail", "-addext", f"subjectAltName=IP:{address}"]
    curve = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
    command = ["openssl", "req", "-x509", "-nodes", *curve, *subject, "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return str(certificate), str(key)
