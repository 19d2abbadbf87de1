"""Wiring one process together: a store, an adapter, and the engine with its plugins."""

import asyncio
import logging
import signal
from contextlib import AsyncExitStack, suppress
from importlib.metadata import EntryPoint, entry_points

from backtalk import Adapter, BacktalkError, Engine, Store, metrics
from backtalk_bots import markov
from backtalk_bots.cli.running import run

log = logging.getLogger(__name__)

ENTRY_POINTS = "backtalk.adapters"


def installed() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=ENTRY_POINTS)}


def load_adapter(name: str) -> Adapter:
    try:
        adapter: Adapter = installed()[name].load()()
    except ModuleNotFoundError as missing:
        raise BacktalkError(
            f"The {name} adapter needs {missing.name}: install with --extra {name}."
        ) from None
    return adapter


def markov_bot(adapter: Adapter, store: Store) -> Engine:
    return Engine(adapter, store, [markov, *store.config.plugins.replace(",", " ").split()])


def serve(name: str) -> None:
    # Libraries quote messages at their lower levels, so only Backtalk's own log is that detailed.
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    for package in ("backtalk", "backtalk_adapters", "backtalk_bots"):
        logging.getLogger(package).setLevel(logging.INFO)
    run(_serve(name))


async def _serve(name: str) -> None:
    adapter = load_adapter(name)
    async with AsyncExitStack() as stack:
        store = await stack.enter_async_context(await Store.open())
        engine, config = markov_bot(adapter, store), store.config
        if config.metrics_port:
            await stack.enter_async_context(
                metrics.serving(config.metrics_host, config.metrics_port, engine.problem)
            )
        await until_stopped(engine)
    log.info("Stopped.")


async def until_stopped(engine: Engine) -> None:
    """Run until the adapter ends or a signal comes. A second signal cuts the draining short."""
    running = asyncio.create_task(engine.run())
    for stop in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):  # Windows
            asyncio.get_running_loop().add_signal_handler(stop, running.cancel)
    with suppress(asyncio.CancelledError):
        await running
