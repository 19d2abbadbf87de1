"""Whether the store's servers are set up to keep what is learned, and to let go of what is erased."""

from collections.abc import AsyncIterator, Iterator, Mapping
from typing import Any, Literal

from redis.exceptions import ResponseError

from backtalk.errors import StoreUnavailableError
from backtalk.redis import keys
from backtalk.redis.connection import Connection, NotAllowedError
from backtalk.redis.scripts import Script
from backtalk.store import Store

Finding = tuple[Literal["ok", "-", "warning", "problem"], str]
Facts = Mapping[str, Any]

NEARLY_FULL = 0.9
COMMAND_LOGS = ("slowlog-log-slower-than", "commandlog-request-larger-than", "commandlog-reply-larger-than")
SAMPLE_COMMANDS = ("SET x", "HSET x x", "HGET x", "SADD x", "ZADD 0 x", "ZRANGE 0 0", "UNLINK")
"""One of each category that an ACL could take away, with what follows its key."""
FIRST_DENIED = Script(
    "for _, words in ipairs(request) do",
    "  if not redis.acl_check_cmd(words[1], KEYS[1], unpack(words, 2)) then return words[1] end",
    "end",
    flags="no-writes",
)


async def check_store(store: Store) -> AsyncIterator[Finding]:
    call = store.connection.call
    yield "ok", f"Using {store.name}. Channels: {await call('HLEN', keys.CHANNELS):,}."
    async for finding in _writes(store.connection):
        yield finding
    for server in store.connection.servers():
        node = f"{server['target_nodes'].name}: " if server else ""
        try:
            info = await call("INFO", **server)
        except (ResponseError, NotAllowedError):
            yield "warning", f"{node}The server does not allow INFO, so its set-up was not checked."
            continue
        try:
            settings = await call("CONFIG GET", "save", *COMMAND_LOGS, **server)
        except (ResponseError, NotAllowedError):
            settings = None
        findings = (
            _version(info),
            *_memory(info),
            *_disk(info, settings, store.scrubber.enabled),
            *_logs(settings),
        )
        for verdict, text in findings:
            yield verdict, node + text
    if await call("EXISTS", keys.RESTORING):
        yield "problem", "A restore is running, or was cut short just now. If it was, run it again."


async def _writes(connection: Connection) -> AsyncIterator[Finding]:
    if denied := await connection.run(FIRST_DENIED, [keys.FORMAT], [one.split() for one in SAMPLE_COMMANDS]):
        yield "problem", str(connection.not_allowed(denied.decode()))
    try:
        await connection.check_writable()
    except StoreUnavailableError as outage:
        yield "problem", str(outage)


def _version(info: Facts) -> Finding:
    product = "valkey" if "valkey_version" in info else "redis"
    return "ok", f"The server is {product.title()} {info[f'{product}_version']}."


def _memory(info: Facts) -> Iterator[Finding]:
    used, limit, policy = info["used_memory"], info.get("maxmemory", 0), info.get("maxmemory_policy", "")
    usage = f"It uses {used / 2**20:,.0f} MB" + (
        f" of {limit / 2**20:,.0f} MB" if limit else ", with no limit"
    )
    remedy = "Raise maxmemory (BACKTALK_STORE_MEMORY with Compose), or lower channels' keep."
    if limit and used - info.get("mem_not_counted_for_evict", 0) >= limit:
        yield "problem", f"{usage}, so learning is paused. {remedy}"
    elif limit and used >= NEARLY_FULL * limit:
        yield "warning", f"{usage}, so learning will soon pause. {remedy}"
    else:
        yield "ok", f"{usage}."
    if policy.startswith("allkeys"):
        yield (
            "problem" if limit else "warning",
            f"The policy {policy} evicts parts of chains, and opt-outs: set maxmemory-policy to noeviction.",
        )


def _disk(info: Facts, settings: Facts | None, scrubs: bool) -> Iterator[Finding]:
    snapshots = settings is not None and bool(settings.get("save"))
    if any(
        info.get(f"{what}_status") == "err"
        for what in ("aof_last_write", "aof_last_bgrewrite", "rdb_last_bgsave")
    ):
        yield "problem", "The server cannot write its files: check its disk space and its log."
    elif info.get("aof_enabled"):
        yield "ok", "It keeps an append-only file."
    elif snapshots or settings is None:
        yield "warning", "A crash loses all since the last snapshot, erasures too: set appendonly to yes."
    else:
        yield "problem", "Nothing is saved, so a restart loses everything: set appendonly to yes."
    if info.get("aof_enabled") and not scrubs:
        yield "warning", "Erased text stays in its append-only file: set BACKTALK_REDIS_SCRUB=true."
    if snapshots:
        yield (
            "warning",
            'Erased text stays in its snapshot until the next one: with appendonly on, set save to "".',
        )


def _logs(settings: Facts | None) -> Iterator[Finding]:
    if settings is None:
        yield "warning", "The server does not allow CONFIG, so its snapshots and slow log were not checked."
    elif logging := [name for name in COMMAND_LOGS if int(settings.get(name, -1)) >= 0]:
        yield "warning", f"Its command logs can keep erased text: turn off {', '.join(logging)} with -1."
