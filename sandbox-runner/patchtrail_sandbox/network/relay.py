"""Runs in a sandbox, on any Python 3: joins the loopback port that each given Unix socket is named for to that socket.

It returns once the ports are open, and goes on in the background.
"""

import contextlib
import os
import socket
import sys
import threading


def copy(source: socket.socket, target: socket.socket) -> None:
    with contextlib.suppress(OSError):
        for chunk in iter(lambda: source.recv(2**18), b""):
            target.sendall(chunk)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def join(client: socket.socket, path: str) -> None:
    with client, socket.socket(socket.AF_UNIX) as server:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server.connect(path)
        threading.Thread(target=copy, args=(client, server)).start()
        copy(server, client)


def serve(listener: socket.socket, path: str) -> None:
    while True:
        threading.Thread(target=join, args=(listener.accept()[0], path)).start()


def main(*paths: str) -> None:
    listeners = {path: socket.socket() for path in paths}
    for path, listener in listeners.items():
        with socket.socket(socket.AF_UNIX) as trial:
            trial.connect(path)
        listener.bind(("127.0.0.1", int(os.path.basename(path))))
        listener.listen(1024)
    if os.fork() == 0:
        for path, listener in listeners.items():
            threading.Thread(target=serve, args=(listener, path)).start()
        threading.Event().wait()


if __name__ == "__main__":
    main(*sys.argv[1:])
