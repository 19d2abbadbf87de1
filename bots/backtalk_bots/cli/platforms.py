"""Wiring one process together: a store, an adapter, and the engine with its plugins."""

import asyncio
import logging
import os
import signal
from contextlib import AsyncExitStack, suppress
from importlib.metadata import EntryPoint, entry_points
from threading import Timer
from typing import Any

from backtalk import Adapter, BacktalkError, Engine, Store, metrics
from backtalk.config import Config, NotConfiguredError
from backtalk.faults import report
from backtalk.store import ADAPTERS
from backtalk_bots import markov, play
from backtalk_bots.cli.running import run

log = logging.getLogger(__name__)

STOP_SECONDS = 9


def installed() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=ADAPTERS)}


def load_adapter(name: str, **options: object) -> Adapter:
    try:
        adapter: Adapter = installed()[name].load()(**options)
    except ModuleNotFoundError as missing:
        raise NotConfiguredError(
            f"The {name} adapter needs {missing.name}: install with --extra {name}."
        ) from None
    return adapter


def markov_bot(adapter: Adapter, store: Store) -> Engine:
    return Engine(adapter, store, plugin_names(store.config))


def plugin_names(config: Config) -> list[str]:
    """The games come last, so that their names give way to those of the operator's plugins."""
    return [markov.__name__, *config.plugins.replace(",", " ").split(), play.__name__]


def serve(name: str, **options: object) -> None:
    # Libraries quote messages at their lower levels, so only Backtalk's own log is that detailed.
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    for package in ("backtalk", "backtalk_adapters", "backtalk_bots"):
        logging.getLogger(package).setLevel(logging.INFO)
    run(_serve(name, options))


async def _serve(name: str, options: dict[str, object]) -> None:
    asyncio.get_running_loop().set_exception_handler(_report_stray_fault)
    adapter = load_adapter(name, **options)
    async with AsyncExitStack() as stack:
        store = await stack.enter_async_context(await Store.open())
        engine, config = markov_bot(adapter, store), store.config
        if config.metrics_port:
            await stack.enter_async_context(
                metrics.serving(config.metrics_host, config.metrics_port, engine.problem)
            )
        log.info("Starting the %s bot with %s.", name, store.name)
        try:
            await until_stopped(engine)
        except BacktalkError:
            raise
        except Exception as fault:
            report(fault, f"The {name} adapter")
            raise BacktalkError(f"The {name} adapter stopped on a fault, which is logged above.") from None
    log.info("Stopped.")


async def until_stopped(engine: Engine) -> None:
    """Run until the adapter ends or a signal comes. A second signal cuts the draining short."""
    running = asyncio.create_task(engine.run())

    def stop() -> None:
        log.info("Stopping, once what is queued is done.")
        running.cancel()
        deadline = Timer(STOP_SECONDS, _give_up)
        deadline.daemon = True
        deadline.start()

    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):  # Windows
            asyncio.get_running_loop().add_signal_handler(number, stop)
    with suppress(asyncio.CancelledError):
        await running


def _give_up() -> None:
    """The store, the platform or a plugin hangs. Every write is atomic and jobs resume, so this is safe."""
    log.warning("Still not finished after %g seconds, so stopping anyway.", STOP_SECONDS)
    os._exit(1)


def _report_stray_fault(_: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """The default would log the exception's message and the task's arguments."""
    if fault := context.get("exception"):
        report(fault, "A background task")
