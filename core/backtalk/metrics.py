"""Prometheus metrics and the health check. No label names a channel or a person."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import cache

from prometheus_client import CONTENT_TYPE_LATEST, Counter, Gauge, Histogram, generate_latest

from backtalk.events import Event

EVENTS = Counter("backtalk_events", "Events received, by kind.", ["kind"])
LEARNED = Counter("backtalk_learned_messages", "Live messages learned.")
SHED = Counter("backtalk_shed_events", "Events dropped because the queue or the store was full.")
ERRORS = Counter("backtalk_errors", "Faults in handlers, adapters and chores.")
QUEUED = Gauge("backtalk_queued_events", "Events waiting their turn.")
STORE_UP = Gauge("backtalk_store_up", "1 while the store answers.")
STORE_FULL = Gauge("backtalk_store_full", "1 while learning is paused for lack of memory.")
PLATFORM_UP = Gauge("backtalk_platform_up", "1 while the platform is connected.")
REPLY_SECONDS = Histogram(
    "backtalk_reply_seconds",
    "Time to work out and send an answer.",
    buckets=(0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10),
)


def count_event(event: Event) -> None:
    _events_of_kind(type(event).__name__).inc()


@cache
def _events_of_kind(kind: str) -> Counter:
    return EVENTS.labels(kind)


@asynccontextmanager
async def serving(host: str, port: int, problem: Callable[[], str]) -> AsyncIterator[None]:
    """Serve `/metrics`, and `/health`, which fails while there is a `problem`."""
    from aiohttp import web

    from backtalk.listening import listening

    async def metrics(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def health(_: web.Request) -> web.Response:
        return web.Response(text=problem() or "ok", status=503 if problem() else 200)

    def why_not(failure: Exception) -> str:
        return f"Cannot serve metrics on {host}:{port}: {getattr(failure, 'strerror', 'no such address')}."

    app = web.Application()
    app.add_routes([web.get("/metrics", metrics), web.get("/health", health)])
    async with listening(app, host, port, why_not):
        yield
