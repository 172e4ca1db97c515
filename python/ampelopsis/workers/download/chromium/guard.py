"""A SOCKS5 proxy on loopback, through which the browser makes every connection.

It resolves names itself and connects to the address that it has checked. So redirects, WebSockets,
workers and names that change their address are all covered, which intercepting requests would not do.
"""

import asyncio
import ipaddress
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress

from ampelopsis.web.urls import is_public

MayBePrivate = Callable[[str], Awaitable[bool]]
_GRANTED, _REFUSED = (bytes([5, code, 0, 1, 0, 0, 0, 0, 0, 0]) for code in (0, 2))


async def serve(may_be_private: MayBePrivate, connect_timeout: float) -> asyncio.Server:
    async def handle(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, EOFError, ValueError, asyncio.CancelledError):
            try:
                await _relay(reader, writer, may_be_private, connect_timeout)
            finally:
                writer.close()

    return await asyncio.start_server(handle, "127.0.0.1", 0)


async def _relay(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, may_be_private: MayBePrivate, connect_timeout: float
) -> None:
    await reader.readexactly((await reader.readexactly(2))[1])
    writer.write(b"\5\0")
    kind = (await reader.readexactly(4))[3]
    data = await reader.readexactly({1: 4, 4: 16}.get(kind) or (await reader.readexactly(1))[0])
    name = data.decode() if kind == 3 else str(ipaddress.ip_address(data))
    port = int.from_bytes(await reader.readexactly(2))
    host = (f"[{name}]" if ":" in name else name) + (f":{port}" if port not in (80, 443) else "")
    for *_, address in await asyncio.get_running_loop().getaddrinfo(name, port, type=socket.SOCK_STREAM):
        if not (is_public(ipaddress.ip_address(address[0])) or await may_be_private(host)):
            continue
        try:
            answers, onward = await asyncio.wait_for(asyncio.open_connection(str(address[0]), port), connect_timeout)
        except OSError:
            continue
        writer.write(_GRANTED)
        await asyncio.gather(_copy(reader, onward), _copy(answers, writer))
        return
    writer.write(_REFUSED)


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()
    writer.close()
