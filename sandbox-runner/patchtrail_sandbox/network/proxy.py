"""An HTTP proxy that connects only to allowed hosts. It listens on Unix sockets, which a sandbox can mount."""

import asyncio
import base64
import socket
from asyncio import StreamReader, StreamWriter
from collections.abc import AsyncIterator, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import h11

from patchtrail_sandbox.network.allow_list import PORTS, Address, AllowList, is_public

_CHUNK = 2**18
_CONNECT_TIMEOUT_S = 30
# Each one takes two of the runner's descriptors. Further ones wait for their turn.
_MOST_CONNECTIONS = 128
_MOST_NAMED = 5
_NOT_FORWARDED = (b"host", b"connection", b"keep-alive", b"upgrade", b"proxy-connection", b"proxy-authorization")


class _NotAllowed(Exception):
    pass


class Proxy:
    def __init__(self, allowed: AllowList, upstream: Mapping[str, str]) -> None:
        """`upstream` has the host's own proxy by scheme, and its exceptions under "no"."""
        self._allowed, self._upstream = allowed, upstream
        self.refused: list[Address] = []
        #: Why each allowed host that did not answer failed.
        self.unreachable: dict[Address, str] = {}

    @contextmanager
    def serving(self, sockets: Mapping[Path, Address | None]) -> Iterator[None]:
        """Serve on a thread. A socket with an address leads straight there; one without speaks HTTP."""
        ended: Future[None] = Future()
        listeners = {_listen(path): address for path, address in sockets.items()}
        with ThreadPoolExecutor(1, "proxy") as thread:
            served = thread.submit(asyncio.run, self._serve(listeners, ended))
            try:
                yield
            finally:
                ended.set_result(None)
                served.result()

    async def _serve(self, listeners: Mapping[socket.socket, Address | None], ended: "Future[None]") -> None:
        turns, clients = asyncio.Semaphore(_MOST_CONNECTIONS), set[asyncio.Task[None]]()

        def finished(task: asyncio.Task[None]) -> None:
            clients.discard(task)
            turns.release()

        async def accept(listener: socket.socket, address: Address | None) -> None:
            with listener:
                while True:
                    client, _ = await asyncio.get_running_loop().sock_accept(listener)
                    await turns.acquire()
                    clients.add(task := asyncio.create_task(self._handle(client, address)))
                    task.add_done_callback(finished)

        clients.update(asyncio.create_task(accept(*listening)) for listening in listeners.items())
        # Whatever is still open then is cancelled with the loop.
        await asyncio.wrap_future(ended)

    async def _handle(self, client: socket.socket, address: Address | None) -> None:
        reader, writer = await asyncio.open_unix_connection(sock=client, limit=_CHUNK)
        with closing(writer), suppress(OSError, EOFError, ValueError, h11.ProtocolError):
            if address:
                async with self._connected(address, None) as (incoming, outgoing):
                    await _splice(reader, writer, incoming, outgoing)
            else:
                await self._answer(reader, writer)

    async def _answer(self, reader: StreamReader, writer: StreamWriter) -> None:
        parser = h11.Connection(h11.SERVER)
        if not isinstance(request := await _next_event(parser, reader), h11.Request):
            return
        tunnels, target = request.method == b"CONNECT", request.target.decode()
        address = Address.of(f"https://{target}" if tunnels else target)
        upstream = self._upstream_for(address, "https" if tunnels else "http")
        try:
            async with self._connected(address, upstream, tunnels=tunnels) as (incoming, outgoing):
                with suppress(OSError):
                    if tunnels:
                        writer.write(b"HTTP/1.1 200 Connected\r\n\r\n")
                        outgoing.write(parser.trailing_data[0])
                        await _splice(reader, writer, incoming, outgoing)
                    else:
                        await _send_one_request(request, parser, reader, outgoing, address, upstream)
                        await _copy(incoming, writer)
        except _NotAllowed:
            status = f"403 {address} is not in PATCHTRAIL_SANDBOX_HOSTS"
            writer.write(f"HTTP/1.1 {status}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n".encode())
            if address not in self.refused and len(self.refused) < _MOST_NAMED:
                self.refused.append(address)
        except (OSError, EOFError) as error:
            writer.write(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
            if len(self.unreachable) < _MOST_NAMED:
                self.unreachable[address] = str(error) or "no answer"

    def _upstream_for(self, address: Address, scheme: str) -> SplitResult | None:
        url = self._upstream.get(scheme) or self._upstream.get("all")
        if not url or address.is_loopback or proxy_bypass_environment(address.authority, self._upstream):
            return None
        return urlsplit(url if "://" in url else f"http://{url}")

    @asynccontextmanager
    async def _connected(
        self, address: Address, upstream: SplitResult | None, *, tunnels: bool = False
    ) -> AsyncIterator[tuple[StreamReader, StreamWriter]]:
        connect = partial(asyncio.open_connection, limit=_CHUNK)
        async with asyncio.timeout(_CONNECT_TIMEOUT_S):
            hosts = await self._checked_hosts(address)
            if upstream:
                if upstream.scheme not in PORTS:
                    raise ConnectionError(f"the host's proxy speaks {upstream.scheme}, and only HTTP is supported")
                reader, writer = await connect(*Address.of(upstream.geturl()), ssl=upstream.scheme == "https" or None)
            else:
                for host in hosts[:-1]:
                    with suppress(OSError):
                        reader, writer = await connect(host, address.port)
                        break
                else:
                    reader, writer = await connect(hosts[-1], address.port, happy_eyeballs_delay=0.25)
        with closing(writer):
            if upstream and tunnels:
                headers = [(b"Host", address.authority.encode()), *_authorization(upstream)]
                request = h11.Request(method="CONNECT", target=address.authority, headers=headers)
                writer.write(h11.Connection(h11.CLIENT).send(request))
                status = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode()
                if status != "200":
                    raise ConnectionError(f"the host's proxy answered {status:.3}")
            yield reader, writer

    async def _checked_hosts(self, address: Address) -> list[str]:
        """What to connect to. A name that only matches a pattern is resolved once, so that it cannot change."""
        if address in self._allowed.named:
            return [address.host]
        if self._allowed.matches_pattern(address):
            found = await asyncio.get_running_loop().getaddrinfo(*address, type=socket.SOCK_STREAM)
            hosts = [str(place[0]) for *_, place in found]
            if all(map(is_public, hosts)):
                return hosts
        raise _NotAllowed


def _listen(path: Path) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(path))
    # A container has another user. The folder above the socket's own keeps the host's other users out.
    path.chmod(0o666)
    listener.listen(1024)
    listener.setblocking(False)
    return listener


async def _next_event(parser: h11.Connection, reader: StreamReader) -> object:
    while (event := parser.next_event()) is h11.NEED_DATA:
        parser.receive_data(await reader.read(_CHUNK))
    return event


async def _send_one_request(
    request: h11.Request,
    parser: h11.Connection,
    reader: StreamReader,
    outgoing: StreamWriter,
    address: Address,
    upstream: SplitResult | None,
) -> None:
    """Written anew and alone, because the host's proxy would follow a second request to wherever that names."""
    url, sender = urlsplit(request.target.decode()), h11.Connection(h11.CLIENT)
    host = address.authority.removesuffix(":80")
    path = (url.path or "/") + (f"?{url.query}" if url.query else "")
    is_chunked = any(name == b"transfer-encoding" for name, _ in request.headers)
    dropped = (*_NOT_FORWARDED, b"content-length") if is_chunked else _NOT_FORWARDED
    headers = [(b"Host", host.encode()), (b"Connection", b"close"), *(_authorization(upstream) if upstream else ())]
    headers += [(name, value) for name, value in request.headers if name not in dropped]
    event: object = h11.Request(
        method=request.method, target=f"http://{host}{path}" if upstream else path, headers=headers
    )
    while isinstance(event, h11.Request | h11.Data):
        outgoing.write(sender.send(event))
        await outgoing.drain()
        event = await _next_event(parser, reader)
    outgoing.write(sender.send(h11.EndOfMessage()))


def _authorization(proxy: SplitResult) -> list[tuple[bytes, bytes]]:
    account = f"{unquote(proxy.username or '')}:{unquote(proxy.password or '')}".encode()
    return [(b"Proxy-Authorization", b"Basic " + base64.b64encode(account))] if proxy.username else []


async def _splice(reader: StreamReader, writer: StreamWriter, incoming: StreamReader, outgoing: StreamWriter) -> None:
    """Until the server has said all."""
    sending = asyncio.create_task(_copy(reader, outgoing))
    try:
        await _copy(incoming, writer)
    finally:
        sending.cancel()


async def _copy(reader: StreamReader, writer: StreamWriter) -> None:
    with suppress(OSError):
        while chunk := await reader.read(_CHUNK):
            writer.write(chunk)
            await writer.drain()
    with suppress(OSError, NotImplementedError):  # TLS cannot close one direction.
        writer.write_eof()
