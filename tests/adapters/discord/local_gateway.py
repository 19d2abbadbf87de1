"""A stand-in for Discord on a loopback port: a small gateway, and simcord's world behind the HTTP API."""

import asyncio
import json
import os
import sys
from bisect import bisect
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from time import monotonic

import discord
import simcord
from aiohttp import web
from simcord.backend import serializers
from simcord.backend.errors import BackendError
from simcord.http import router

from tests.servers import free_port

TOKEN = "made.up.token"
MESSAGE_CONTENT_FLAG = 1 << 19
GLOBAL_LIMIT = 50
DISPATCH, HEARTBEAT, IDENTIFY, RESUME, INVALID_SESSION, HELLO, HEARTBEAT_ACK = 0, 1, 2, 6, 9, 10, 11

# It runs the real command line, with discord.py's two addresses changed.
LAUNCHER = """
import sys, discord, yarl
address = sys.argv.pop(1)
discord.http.Route.BASE = f"http://{address}/api/v10"
discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(f"ws://{address}/")
from backtalk_bots.cli import main
main()
"""


@dataclass
class Session:
    shard: list
    socket: web.WebSocketResponse
    events: list = field(default_factory=list)
    valid: bool = True


class LocalDiscord:
    """Build servers and act as people through `env`, as in any simcord test."""

    def __init__(self, env):
        self.env = env
        self.backend = env.backend
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.sessions = []
        self.identified = []
        self.resumes = 0
        self.application_flags = MESSAGE_CONTENT_FLAG
        self.is_public = False
        self.logins_left = 1000
        self.requests = []
        """The method and path of each that counts towards the global rate limit."""
        self.busiest_second = 0
        self._request_times = []
        self.close_code = None
        """If set, every login is refused with it."""
        self.reachable = asyncio.Event()
        self.reachable.set()
        self._processes = []
        self.backend.subscribers.append(self._publish)

    async def run(self, *arguments, **variables):
        """Start `backtalk` against this. `log` gives all that it has printed."""
        with Path("backtalk.log").open("ab") as output:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-c", LAUNCHER, self.address, *arguments),
                env=os.environ | {"BACKTALK_DISCORD_TOKEN": TOKEN} | variables,
                stdout=output,
                stderr=output,
            )
        self._processes.append(process)
        return process

    def log(self):
        return Path("backtalk.log").read_text()

    async def cut_off(self, *, resumable):
        """Drop the connections, and hold up new ones until `reachable` is set."""
        self.reachable.clear()
        for session in self.sessions:
            session.valid &= resumable
            await session.socket.close(code=4000)

    def _publish(self, event, payload):
        server = payload.get("guild_id") or (event.startswith("GUILD_") and payload.get("id")) or 0
        for session in self.sessions:
            if session.valid and _is_on(session.shard, int(server)):
                session.events.append((event, json.loads(json.dumps(payload))))

    async def _http(self, request):
        path = "/" + request.match_info["path"]
        has_own_token = path.startswith(("/interactions/", "/webhooks/"))
        if not has_own_token and request.headers.get("Authorization") != f"Bot {TOKEN}":
            return _json({"message": "401: Unauthorized", "code": 0}, 401)
        if not has_own_token and self._count(request.method, path) > GLOBAL_LIMIT:
            refusal = _json({"message": "You are being rate limited.", "retry_after": 1, "global": True}, 429)
            refusal.headers["Via"] = "1.1 google"  # Without it, discord.py assumes a ban.
            return refusal
        if path == "/users/@me":
            return _json(serializers.user_payload(self.backend.bot_user))
        if path == "/gateway/bot":
            logins = {"total": 1000, "remaining": self.logins_left, "reset_after": 7_200_000}
            return _json({"url": f"ws://{self.address}/", "shards": 1, "session_start_limit": logins})
        body = await request.json() if request.can_read_body else None
        try:
            answer = router.dispatch(
                self.backend, request.method, path, json=body, params=dict(request.query)
            )
        except BackendError as refusal:
            return _json(refusal.to_json(), refusal.status)
        if path == "/oauth2/applications/@me":
            answer |= {"flags": self.application_flags, "bot_public": self.is_public}
        return web.Response(status=204) if answer is None else _json(answer)

    def _count(self, method, path):
        """Note a request, and say how many the last second has had."""
        self.requests.append((method, path))
        self._request_times.append(now := monotonic())
        count = len(self._request_times) - bisect(self._request_times, now - 1)
        self.busiest_second = max(self.busiest_second, count)
        return count

    async def _gateway(self, request):
        await self.reachable.wait()
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"op": HELLO, "d": {"heartbeat_interval": 41_250}})
        feeds = []
        async for frame in socket:
            op, data = frame.json()["op"], frame.json()["d"]
            if op == HEARTBEAT:
                await socket.send_json({"op": HEARTBEAT_ACK})
            elif op == IDENTIFY and self.close_code:
                await socket.close(code=self.close_code)
            elif op == IDENTIFY:
                feeds.append(asyncio.create_task(_feed(socket, self._identify(socket, data).events, 0)))
            elif op == RESUME and (session := self.sessions[int(data["session_id"])]).valid:
                self.resumes += 1
                session.socket = socket
                session.events.append(("RESUMED", {}))
                feeds.append(asyncio.create_task(_feed(socket, session.events, data["seq"])))
            elif op == RESUME:
                await socket.send_json({"op": INVALID_SESSION, "d": False})
        for feed in feeds:
            feed.cancel()
        return socket

    def _identify(self, socket, data):
        self.identified.append(data)
        session = Session(data["shard"], socket)
        guilds = [guild for guild in self.backend.guilds.values() if _is_on(session.shard, guild.id)]
        ready = {
            "user": serializers.user_payload(self.backend.bot_user),
            "guilds": [{"id": str(guild.id), "unavailable": True} for guild in guilds],
            "session_id": str(len(self.sessions)),
            "resume_gateway_url": f"ws://{self.address}/",
            "shard": session.shard,
        }
        session.events.append(("READY", ready))
        for guild in guilds:
            created = serializers.guild_create_payload(self.backend, guild)
            session.events.append(("GUILD_CREATE", {**created, "unavailable": False}))
        self.sessions.append(session)
        return session


async def _feed(socket, events, sent):
    while not socket.closed:
        if sent < len(events):
            (event, payload), sent = events[sent], sent + 1
            await socket.send_json({"op": DISPATCH, "t": event, "s": sent, "d": payload})
        else:
            await asyncio.sleep(0.01)


def _is_on(shard, server):
    return (server >> 22) % shard[1] == shard[0]


def _json(value, status=200):
    """discord.py takes a content type with a charset for plain text."""
    return web.Response(body=json.dumps(value).encode(), status=status, content_type="application/json")


@asynccontextmanager
async def local_discord():
    # simcord insists on a bot of its own. This one hears nothing.
    env = simcord.Env(discord.Client(intents=discord.Intents(guilds=True)))
    env.backend.bot_user.name = "backtalk"
    start_at_present(env)
    await env.start()
    stand_in = LocalDiscord(env)
    app = web.Application()
    app.add_routes([web.get("/", stand_in._gateway), web.route("*", "/api/v10/{path:.*}", stand_in._http)])
    runner = web.AppRunner(app, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", stand_in.port).start()
    try:
        yield stand_in
    finally:
        for process in stand_in._processes:
            if process.returncode is None:
                process.kill()
            await process.wait()
        await runner.cleanup()
        await env.shutdown()


def start_at_present(env):
    """simcord's clock would start in the past, but the store and discord.py also go by the real one."""
    env.backend.advance_clock((datetime.now(UTC) - env.now()).total_seconds())


def old_guild(env, name, **options):
    """A server that the bot joined too long ago to introduce itself."""
    subscribers, env.backend.subscribers = env.backend.subscribers, []
    guild = env.create_guild(name, **options)
    env.backend.subscribers = subscribers
    model = env.backend.guilds[guild.id]
    model.members[env.backend.bot_user.id].joined_at = "2020-01-01T00:00:00+00:00"
    env.backend.emit("GUILD_CREATE", serializers.guild_create_payload(env.backend, model))
    return guild
