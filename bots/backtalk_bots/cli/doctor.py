"""`backtalk doctor`: what works, what does not, and how to fix it."""

import asyncio
import os
from collections import Counter
from collections.abc import AsyncIterator
from pathlib import Path

from pydantic_settings import DotEnvSettingsSource, EnvSettingsSource

from backtalk import Adapter, BacktalkError, Channel, Store, counted
from backtalk.commands.plugins import Plugins
from backtalk.config import Config, NotConfiguredError
from backtalk.guide.guide import Guide
from backtalk.upkeep.checkup import Finding, check_store
from backtalk.upkeep.verify import repair, verify
from backtalk_bots.cli.platforms import installed, load_adapter, plugin_names

PLATFORM_SECONDS = 30


async def doctor(verifying: bool, repairing: bool, channel: str | None) -> None:
    config, tally = Config.load(), Counter[str]()
    checks = {
        "store": _store(config, verifying or repairing or channel is not None, repairing, channel),
        **({"plugins": _plugins(config)} if config.plugins else {}),
        **({"guide": _guide(Guide(config.guide))} if config.has_guide else {}),
        **{name: _platform(name) for name in installed()},
    }
    for subject, findings in checks.items():
        async for verdict, text in _or_problem(findings):
            print(f"{verdict:<8} {subject}: {text}", flush=True)
            tally[verdict] += 1
    if problems := tally["problem"]:
        raise BacktalkError(f"Found {counted(problems, 'problem')}.")


async def _or_problem(findings: AsyncIterator[Finding]) -> AsyncIterator[Finding]:
    try:
        async for finding in findings:
            yield finding
    except BacktalkError as problem:
        yield "problem", str(problem)


async def _store(
    config: Config, verifying: bool, repairing: bool, only: str | None
) -> AsyncIterator[Finding]:
    try:
        store = await Store.open(config)
    except BacktalkError as problem:
        hint = " Check BACKTALK_REDIS_URL, and that the server is running." * ("be reached" in str(problem))
        raise BacktalkError(f"{problem}{hint if config.redis_url else ''}") from None
    async with store:
        if repairing:
            await store.staging.drop_all()
        try:
            await store.jobs.do_due()
        except BacktalkError as failure:  # The checks below may well say why.
            yield "problem", f"Unfinished work, such as an erasure, could not be finished. {failure}"
        async for finding in check_store(store):
            yield finding
        for key in await _chosen(store, only) if verifying else ():
            yield await _chain(store, key, repairing)


async def _chosen(store: Store, only: str | None) -> list[str]:
    stored = await store.channel_keys()
    if only is None:
        return stored
    if (key := Channel.named(only).key) not in stored:
        raise BacktalkError(f"There is no channel {key} in {store.name}.")
    return [key]


async def _chain(store: Store, key: str, repairing: bool) -> Finding:
    room = await store.room(Channel(key=key))
    found = await verify(room)
    if not found:
        return "ok", f"{key} matches its {counted(await room.chain.size(), 'message')}."
    if not repairing:
        return "problem", f"{key} is damaged, so run `backtalk doctor --repair`. {' '.join(found)}"
    if left := await repair(store, room):
        advice = "Stop the bot and repair again, or else restore a backup or wipe the channel."
        return "problem", f"{key} is still damaged. {' '.join(left)} {advice}"
    return (
        "ok",
        f"{key} was repaired from its {counted(await room.chain.size(), 'message')}. {' '.join(found)}",
    )


async def _plugins(config: Config) -> AsyncIterator[Finding]:
    plugins = Plugins(plugin_names(config))
    yield "ok", f"They load. The bot has {len(plugins.commands)} commands."


async def _guide(guide: Guide) -> AsyncIterator[Finding]:
    await guide.load()
    yield "ok", f"{guide.model} loads and runs."


async def _platform(name: str) -> AsyncIterator[Finding]:
    try:
        adapter = load_adapter(name)
    except NotConfiguredError:
        if _any_variable(f"BACKTALK_{name.upper()}_"):
            raise
        yield "-", "Not configured."
    else:
        yield "ok", await _checked(adapter)


def _any_variable(prefix: str) -> bool:
    secrets = Path(os.environ.get("BACKTALK_SECRETS_DIR", "/run/secrets")).glob("*")
    variables = {**DotEnvSettingsSource(Config).env_vars, **EnvSettingsSource(Config).env_vars}
    names = [*variables, *(file.name for file in secrets)]
    return any(name.upper().startswith(prefix) for name in names)


async def _checked(adapter: Adapter) -> str:
    try:
        async with asyncio.timeout(PLATFORM_SECONDS):
            return await adapter.check()
    except TimeoutError:
        raise BacktalkError(
            f"No answer in {PLATFORM_SECONDS} seconds: check its address and the network."
        ) from None
    except BacktalkError:
        raise
    except Exception as fault:  # Its message could hold a secret.
        raise BacktalkError(f"The check failed with {type(fault).__name__}.") from None
