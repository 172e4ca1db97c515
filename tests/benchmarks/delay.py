"""A relay that adds latency between clients and a Unix socket.

delay.py PORT SOCKET ONE_WAY_SECONDS
"""

import asyncio
import sys

PORT, SOCKET, SECONDS = int(sys.argv[1]), sys.argv[2], float(sys.argv[3])


class End(asyncio.Protocol):
    def __init__(self, other=None):
        self.other = other

    def connection_made(self, transport):
        self.transport = transport
        if self.other is None:
            transport.pause_reading()
            self.connecting = asyncio.create_task(self.connect())

    async def connect(self):
        _, self.other = await asyncio.get_running_loop().create_unix_connection(lambda: End(self), SOCKET)
        self.transport.resume_reading()

    def data_received(self, data):
        asyncio.get_running_loop().call_later(SECONDS, self.other.transport.write, data)

    def connection_lost(self, _):
        if self.other:
            asyncio.get_running_loop().call_later(SECONDS, self.other.transport.close)


async def main():
    await (await asyncio.get_running_loop().create_server(End, "127.0.0.1", PORT)).serve_forever()


asyncio.run(main())
