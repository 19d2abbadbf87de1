"""A proxy on loopback that makes Synapse behave as another homeserver would."""

import json
from contextlib import asynccontextmanager

import aiohttp
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from yarl import URL


class Proxy:
    def __init__(self, target, http):
        self.target, self._http = target, http
        self.answers = {}
        """Part of a path -> a function that gives a response in Synapse's place, or None to pass it on."""
        self.rewrites = {}
        """Part of a path -> a function that changes Synapse's answer."""
        self.requests = []

    async def serve(self, request):
        body = await request.read()
        self.requests.append(
            (request.path, json.loads(body or "{}") if "/media/" not in request.path else body)
        )
        for part, answer in self.answers.items():
            if part in request.path and (response := answer(request)) is not None:
                return response
        headers = {name: request.headers[name] for name in ["Authorization"] if name in request.headers}
        url = URL(self.target + request.raw_path, encoded=True)
        async with self._http.request(request.method, url, data=body, headers=headers) as response:
            answer = await response.json()
        for part, rewrite in self.rewrites.items():
            if part in request.path and response.ok:
                rewrite(answer)
        return web.json_response(answer, status=response.status)

    def sent_to(self, part):
        return [body for path, body in self.requests if part in path]


@asynccontextmanager
async def running_proxy(target):
    async with aiohttp.ClientSession() as http:
        proxy = Proxy(target, http)
        async with RawTestServer(proxy.serve, host="127.0.0.1") as server:
            proxy.url = f"http://127.0.0.1:{server.port}"
            yield proxy
