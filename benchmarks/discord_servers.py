"""`backtalk discord` starting in 1,000 servers, against the tests' stand-in for Discord."""

import asyncio
import gc
from collections.abc import Sequence
from contextlib import chdir
from datetime import UTC, datetime, timedelta
from itertools import cycle
from time import perf_counter
from typing import Any

from discord.utils import snowflake_time

from backtalk import Channel, Message, Room, Store, User
from benchmarks.driver import driver
from benchmarks.measuring import Line, Timing, duration, table
from tests.adapters.discord.local_gateway import GLOBAL_LIMIT, LocalDiscord, local_discord, old_guild

SERVERS = 1_000
CHANNELS = 5
"""In each server. One of them learns."""
LEARNED = 220
"""Messages in that channel: more than catch-up compares."""
MISSED, MISSED_EVERY = 5, 10
"""So many messages are missed, in one server of so many."""
QUESTIONS_A_SECOND = 5
QUIET_SECONDS = 5
"""Catch-up is over once it has read nothing for this long."""


class Server:
    def __init__(self, world: LocalDiscord, number: int) -> None:
        self.backend = world.backend
        self.guild = old_guild(world.env, f"Server {number}")
        self.member = self.guild.add_member(world.env.create_user(f"member{number}"))
        self.learning, self.other, *_ = (self.guild.create_text_channel(f"c{n}") for n in range(CHANNELS))
        self.channel = Channel(key=f"discord:{self.learning.id}", server=str(self.guild.id))

    def post(self, text: str, *, heard: bool = False) -> Message:
        id = self.backend.create_message(self.learning.id, self.member.id, text[:2000], broadcast=heard).id
        author = User(id=str(self.member.id))
        return Message(channel=self.channel, id=str(id), author=author, text=text, time=snowflake_time(id))

    async def room(self, store: Store) -> Room:
        room = await store.room(self.channel)
        await room.refresh()
        return room


async def populate(world: LocalDiscord, store: Store, lines: Sequence[Line]) -> list[Server]:
    servers, texts = (
        [Server(world, number) for number in range(SERVERS)],
        cycle(line["text"] for line in lines),
    )
    for server in servers:
        room = await server.room(store)
        await room.set_learning(True, datetime.now(UTC) - timedelta(days=1))
        await room.learn([server.post(next(texts)) for _ in range(LEARNED)])
    world.backend.advance_clock((datetime.now(UTC) - world.env.now()).total_seconds())
    return servers


async def keep_asking(world: LocalDiscord, servers: Sequence[Server], answers: Timing) -> None:
    answered = asyncio.Event()

    def listen(event: str, payload: Any) -> None:
        if event == "MESSAGE_CREATE" and payload["author"]["id"] == str(world.backend.bot_user.id):
            answered.set()

    world.backend.subscribers.append(listen)
    for server in cycle(servers):
        answered.clear()
        with answers.lap():
            server.post("!say", heard=True)
            await answered.wait()
        await asyncio.sleep(1 / QUESTIONS_A_SECOND)


async def until_quiet(world: LocalDiscord) -> tuple[int, float]:
    """How many requests read something, and when the last of them came."""
    reads, last = 0, perf_counter()
    while perf_counter() - last < QUIET_SECONDS:
        await asyncio.sleep(0.1)
        if (count := sum(method == "GET" for method, _ in world.requests)) > reads:
            reads, last = count, perf_counter()
    return reads, last


async def run(lines: Sequence[Line]) -> str:
    return await asyncio.to_thread(asyncio.run, measure(lines))  # simcord cannot run on uvloop.


async def measure(lines: Sequence[Line]) -> str:
    async with driver() as bot, local_discord() as world:
        servers = await populate(world, bot.store, lines)
        wanted = {}
        for server in servers[::MISSED_EVERY]:
            wanted[server] = await (await server.room(bot.store)).chain.size() + MISSED
            for number in range(MISSED):
                server.post(f"missed message number {number}")
        await bot.settle()
        gc.freeze()  # The stand-in's pauses would be counted as the bot's.

        with chdir(bot.folder):
            began = perf_counter()
            await world.run("discord", **bot.variables)
            while "Shard 0 is connected" not in world.log():
                await asyncio.sleep(0.05)
        connected, answers = perf_counter(), Timing()
        asking = asyncio.create_task(keep_asking(world, servers[2:], answers))
        for server, size in wanted.items():
            while await (await server.room(bot.store)).chain.size() < size:
                await asyncio.sleep(0.05)
        learned = perf_counter()
        world.backend.delete_channel(servers[1].learning.id)
        while (await servers[1].room(bot.store)).lost is None:
            await asyncio.sleep(0.005)
        noticed = perf_counter()
        reads, compared = await until_quiet(world)
        asking.cancel()

    return table(
        (f"{SERVERS:,} Discord servers, {LEARNED} messages learned in each", ""),
        ("Connected", duration(connected - began)),
        (f"Missed messages learned, in {len(wanted)} of them", duration(learned - began)),
        ("All checked for edits and deletions", f"{duration(compared - began)}, {reads:,} requests"),
        ("Busiest second", f"{world.busiest_second} requests, of {GLOBAL_LIMIT} allowed"),
        ("A channel's deletion recorded meanwhile", duration(noticed - learned)),
        (
            "An answer meanwhile",
            f"{answers}; slowest of {len(answers.seconds)}: {duration(max(answers.seconds))}",
        ),
    )
