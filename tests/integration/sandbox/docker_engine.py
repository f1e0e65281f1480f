"""A Docker engine of the tests' own, with an image that borrows the host's programs."""

import io
import os
import subprocess
import tarfile
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import docker

IMAGE = "patchtrail-test:empty"
BORROWED = ("/usr", "/etc/alternatives", "/etc/ld.so.cache")


@contextmanager
def docker_engine():
    """Yields its address."""
    with tempfile.TemporaryDirectory() as folder, open(f"{folder}/log", "w") as log:
        address = f"unix://{folder}/socket"
        Path(folder, "daemon.json").write_text("{}")
        places = {"data-root": "data", "exec-root": "exec", "pidfile": "pid", "config-file": "daemon.json"}
        options = [f"--{option}={folder}/{name}" for option, name in places.items()]
        options += ["--bridge=none", "--iptables=false", "--ip-forward=false", "--ip-masq=false"]
        # Its own containerd state stays apart from any other engine's.
        options += [f"--containerd-namespace={Path(folder).name.replace('_', 'x')}"]
        engine = subprocess.Popen(["dockerd", "-H", address, *options], stdout=log, stderr=log)
        try:
            client = _connect(address, engine, Path(log.name))
            client.api.import_image_from_data(_root(), *IMAGE.split(":"))
            client.close()
            yield address
        finally:
            engine.terminate()
            engine.wait()
            for line in reversed(Path("/proc/self/mounts").read_text().splitlines()):
                if line.split()[1].startswith(f"{folder}/"):
                    subprocess.run(["umount", line.split()[1]], check=True)


def _connect(address, engine, log):
    deadline = time.monotonic() + 60
    while True:
        try:
            return docker.DockerClient(address)
        except docker.errors.DockerException:
            assert engine.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)


def _root():
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for link in filter(os.path.islink, ("/bin", "/lib", "/lib64")):
            archive.add(link)
    return buffer.getvalue()
