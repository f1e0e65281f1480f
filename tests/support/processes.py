import subprocess


def is_running(pid):
    """A zombie has ended, though nothing may ever reap it in a container."""
    status = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(status) and not status.startswith("Z")
