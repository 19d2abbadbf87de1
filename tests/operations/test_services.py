"""Each service as a plain process: the Dockerfile's install, and its command, variables and health check.

Only addresses and folders are changed, to those of the test's own servers.
"""

import asyncio
import os
import shutil
import subprocess
import sys
import tomllib
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from tests.adapters.bluesky.network import LocalBluesky
from tests.adapters.discord.local_gateway import LAUNCHER, TOKEN, local_discord
from tests.adapters.matrix.synapse import PASSWORD
from tests.adapters.xmpp.stage import Person, new_room
from tests.operations.processes import store_service
from tests.servers import free_port

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.skipif(
    not (shutil.which("uv") and shutil.which("valkey-server")), reason="uv or valkey-server is not on PATH"
)


def build(folder, extras, **arguments):
    """Run the Dockerfile's first stage, and return the folder of programs that it installs."""
    inherited = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"}

    def run(*command):
        subprocess.run(command, cwd=folder, env=inherited | {"UV_PYTHON": sys.executable}, check=True)

    allowed = (ROOT / ".dockerignore").read_text().splitlines()
    for step in (ROOT / "Dockerfile").read_text().replace("\\\n", "").split("\nFROM ")[0].splitlines():
        if step.startswith("COPY "):
            for source in step.split()[1:-1]:
                assert f"!{source}" in allowed
                (folder / source).parent.mkdir(exist_ok=True)
                run("cp", "-R", ROOT / source, source)
        elif step.startswith("RUN uv "):
            run("sh", "-c", step.removeprefix("RUN "))
        elif step.startswith(("ARG ", "ENV ")):
            inherited |= dict(setting.split("=") for setting in step.split()[1:]) | arguments

    # Nothing is missing from the pins, and none is outside what pyproject.toml allows.
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = [
        *project["dependencies"],
        *(one for name in extras for one in project["optional-dependencies"][name]),
    ]
    needed = [requirement for requirement in wanted if not requirement.startswith("py-rattler")]
    run("uv", "pip", "install", "--python", "venv", "--no-index", *needed)
    return folder / "venv/bin"


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return build(tmp_path_factory.mktemp("image"), ["xmpp"])


@pytest.mark.timeout(400)  # It builds two.
def test_only_an_image_that_asks_for_the_guide_has_it(image, tmp_path):
    guided = build(tmp_path, ["xmpp", "guide"], GUIDE="on")
    subprocess.run([guided / "python", "-c", "import backtalk.guide.convert, onnxruntime"], check=True)
    assert not list(image.parent.glob("lib/*/site-packages/onnxruntime"))


@pytest.fixture
def store(compose, tmp_path):
    with store_service(compose("store"), tmp_path / "store") as server:
        yield server


class Service:
    def __init__(self, definition, image, store, program=("backtalk",)):
        self.definition, self.store, self.program, self.port = definition, store, program, str(free_port())
        self.environment = {
            name: value for name, value in definition["environment"].items() if value is not None
        }
        ours = {"REDIS_URL": store.url, "METRICS_PORT": self.port, "WEB_HOST": "127.0.0.1"}
        self.environment |= {
            f"BACKTALK_{name}": value
            for name, value in ours.items()
            if f"BACKTALK_{name}" in self.environment
        }
        self.environment |= {"PATH": str(image), "BACKTALK_DATA_DIR": str(Path("data").absolute())}

    async def run(self, *arguments, stdin=b""):
        """Like `docker compose run`."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = await asyncio.create_subprocess_exec(
            *self.program, *arguments, env=self.environment, **pipes
        )
        output, errors = await process.communicate(stdin)
        assert process.returncode == 0, output + errors
        return output

    @asynccontextmanager
    async def up(self, *options):
        command = (*self.program, *self.definition["command"], *options)
        with Path("service.log").open("wb") as log:
            self.process = await asyncio.create_subprocess_exec(
                *command, env=self.environment, stdout=log, stderr=log
            )
        try:
            yield
        finally:
            if self.process.returncode is None:
                self.process.kill()
            await self.process.wait()

    async def becomes(self, healthy):
        _, *probe, _ = self.definition["healthcheck"]["test"]
        async with asyncio.timeout(60):
            while True:
                check = await asyncio.create_subprocess_exec(
                    *probe, self.port, env=self.environment, stderr=subprocess.DEVNULL
                )
                if (await check.wait() == 0) == healthy:
                    return
                assert self.process.returncode is None, Path("service.log").read_text()
                await asyncio.sleep(0.1)

    async def live_and_stop(self, secret, *options):
        """It is healthy only with the store, stops cleanly, and never shows its secret."""
        async with self.up(*options):
            await self.becomes(healthy=True)
            findings = (await self.run("doctor")).decode()
            await asyncio.to_thread(self.store.stop)
            await self.becomes(healthy=False)
            await asyncio.to_thread(self.store.start)
            await self.becomes(healthy=True)
            self.process.terminate()
            assert await self.process.wait() == 0
        assert secret not in Path("service.log").read_text() + findings
        assert "warning" not in findings
        return findings


@pytest.fixture
def service(compose, image, store):
    def service(name, variables, *program):
        return Service(compose(name, **variables)["services"][name], image, store, *program)

    return service


async def test_discord(service):
    async with local_discord() as stand_in:
        launcher = ("python", "-c", LAUNCHER, stand_in.address)
        bot = service("discord", {"BACKTALK_DISCORD_TOKEN": TOKEN}, launcher)
        assert "ok       discord:" in await bot.live_and_stop(TOKEN)


async def test_matrix(service, synapse):
    account = {"HOMESERVER": synapse.url, "USER": synapse.register("backtalk").id, "PASSWORD": PASSWORD}
    bot = service("matrix", {f"BACKTALK_MATRIX_{name}": value for name, value in account.items()})
    assert "ok       matrix:" in await bot.live_and_stop(PASSWORD)


async def test_xmpp(service, prosody):
    variables = prosody.environment(room := new_room())
    bot = service("xmpp", variables)
    bot.environment["SSL_CERT_FILE"] = variables["SSL_CERT_FILE"]
    async with Person(prosody, "mod") as owner:
        await owner.join(room)
        assert "ok       xmpp:" in await bot.live_and_stop(variables["BACKTALK_XMPP_PASSWORD"])


async def test_bluesky(service):
    async with LocalBluesky() as network:
        assert "ok       bluesky:" in await service("bluesky", network.variables).live_and_stop("did:plc")


async def test_web(service):
    token = "a-made-up-dashboard-token"
    web = service("web", {"BACKTALK_WEB_TOKEN": token})
    await web.live_and_stop(token, "--port", web.port)


async def test_the_documented_one_off_commands(service):
    cli, channel = service("cli", {}), ("--channel", "discord:1234")
    lines = b'{"author": "5678", "text": "soon gone"}\n{"author": "9", "text": "here to stay"}\n'
    await cli.run("import", "-", *channel, stdin=lines)
    backup = await cli.run("backup")
    await cli.run("forget", *channel, "--user", "5678", "--yes")
    await cli.run("restore", "--replace", "-", stdin=backup)
    assert await cli.run("say", *channel) == b"here to stay\n"
    assert b"discord:1234: 1 message" in await cli.run("stats")
