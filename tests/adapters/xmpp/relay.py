"""A link to a server that can go dead without either end being told."""

import asyncio
from contextlib import suppress


class Relay:
    def __init__(self, port):
        self._target, self._links, self._dead = port, [], []

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._link, "127.0.0.1", 0)
        self.address = f"127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self._server.close()
        for link in self._links:
            for writer in link:
                writer.close()

    def go_dead(self):
        """From now on, the present connections swallow whatever is sent. New ones work."""
        self._dead = list(self._links)

    def hang_up(self):
        """Let the clients notice. The server still believes in its ends."""
        for client, _ in self._dead:
            client.close()

    async def _link(self, from_client, to_client):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self._target)
        self._links.append(link := (to_client, to_server))
        await asyncio.gather(
            self._pass(link, from_client, to_server), self._pass(link, from_server, to_client)
        )

    async def _pass(self, link, reader, writer):
        with suppress(OSError):
            while data := await reader.read(65_536):
                if link not in self._dead:
                    writer.write(data)
        if link not in self._dead:
            writer.close()
