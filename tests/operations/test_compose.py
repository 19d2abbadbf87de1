"""The compose file, as Compose itself reads it. No container engine is needed."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import redis

from backtalk.config import Config
from backtalk_adapters.bluesky.settings import BlueskySettings
from backtalk_adapters.discord.settings import DiscordSettings
from backtalk_adapters.matrix.settings import MatrixSettings
from backtalk_adapters.xmpp.settings import XmppSettings
from backtalk_bots.web.access import WebSettings
from tests.operations.processes import store_service

ROOT = Path(__file__).parents[2]
BOTS = ["discord", "matrix", "xmpp", "bluesky"]
SECRETS = {
    "BACKTALK_DISCORD_TOKEN": "discord",
    "BACKTALK_MATRIX_PASSWORD": "matrix",
    "BACKTALK_MATRIX_RECOVERY_KEY": "matrix",
    "BACKTALK_MATRIX_TOKEN": "matrix",
    "BACKTALK_XMPP_PASSWORD": "xmpp",
    "BACKTALK_WEB_TOKEN": "web",
}


@pytest.fixture(scope="module")
def services(compose):
    return compose()["services"]


@pytest.mark.parametrize("name", [*BOTS, "web"])
def test_a_service_starts_with_only_the_store(compose, name):
    started = compose(name)["services"]
    assert set(started) == {name, "store"}
    assert started[name]["command"] == [name]
    assert started[name]["depends_on"]["store"]["condition"] == "service_healthy"


def test_each_secret_reaches_only_its_own_service(compose):
    services = compose(**{variable: f"{variable} $ecret #1" for variable in SECRETS})["services"]
    for variable, owner in SECRETS.items():
        assert services[owner]["environment"][variable] == f"{variable} $ecret #1"
        assert [name for name, service in services.items() if f"{variable} " in json.dumps(service)] == [
            owner
        ]


def test_the_example_has_no_variable_that_compose_drops(services):
    offered = set(re.findall(r"^(BACKTALK_\w+)=", (ROOT / ".env.example").read_text(), re.MULTILINE))
    passed = {variable for service in services.values() for variable in service.get("environment", {})}
    assert offered - passed == {"BACKTALK_DATA_DIR", "BACKTALK_REDIS_CLUSTER", "BACKTALK_STORE_MEMORY"}


def test_every_variable_is_documented_and_each_platforms_reach_its_service(services):
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    groups = {"discord": DiscordSettings, "matrix": MatrixSettings, "xmpp": XmppSettings, "web": WebSettings}
    groups["bluesky"] = BlueskySettings
    for service, settings in {"": Config, **groups}.items():
        for field in settings.model_fields:
            variable = f"{settings.model_config['env_prefix']}{field}".upper()
            assert f"`{variable}`" in manual
            assert not service or variable in services[service]["environment"]


def test_every_service_is_confined(services):
    for service in services.values():
        assert service["read_only"]
        assert service["cap_drop"] == ["ALL"]
        assert service["security_opt"] == ["no-new-privileges:true"]
    assert {name: each["user"] for name, each in services.items() if "user" in each} == {"store": "valkey"}
    assert re.findall("^USER (.*)", (ROOT / "Dockerfile").read_text(), re.MULTILINE) == ["10001"]


def test_only_the_dashboard_is_published_and_only_on_loopback(compose, services):
    published = [(name, port["host_ip"]) for name, each in services.items() for port in each.get("ports", [])]
    assert published == [("web", "127.0.0.1")]
    assert list(services["store"]["networks"]) == ["store"]
    assert compose()["networks"]["store"]["internal"]


def test_the_store_the_matrix_keys_and_the_models_have_volumes(services):
    mounts = {
        name: {mount["source"]: mount["target"] for mount in each["volumes"]}
        for name, each in services.items()
    }
    assert mounts.pop("store") == {"store": "/data"}
    assert mounts["matrix"].pop("matrix") == "/data"
    assert all(others == {"models": "/models"} for others in mounts.values())
    assert "XDG_CACHE_HOME=/models" in (ROOT / "Dockerfile").read_text()


@pytest.mark.parametrize(("setting", "argument"), [("", "off"), ("off", "off"), ("on", "on")])
def test_the_guides_setting_reaches_the_build(compose, setting, argument):
    assert compose("discord", BACKTALK_GUIDE=setting)["services"]["discord"]["build"]["args"] == {
        "GUIDE": argument
    }


def test_erased_and_exported_text_is_not_kept(services):
    for name in [*BOTS, "web", "cli"]:
        assert services[name]["environment"]["BACKTALK_REDIS_SCRUB"] == "true"
    assert services["cli"]["logging"] == {"driver": "none"}


@pytest.mark.skipif(not shutil.which("valkey-server"), reason="valkey-server is not on PATH")
def test_the_store_command_runs_a_durable_bounded_server_that_logs_no_text(compose, tmp_path):
    project = compose("store", BACKTALK_STORE_MEMORY="64mb")
    leftover = tmp_path / "temp-rewriteaof-7.aof"
    leftover.touch()
    server = store_service(project, tmp_path)
    _, probe = project["services"]["store"]["healthcheck"]["test"]
    probe = probe.replace("valkey-cli", f"valkey-cli -p {server.port}")
    expected = {
        "appendonly": "yes",
        "aof-use-rdb-preamble": "no",
        "save": "",
        "maxmemory": str(64 * 2**20),
        "maxmemory-policy": "noeviction",
        "slowlog-log-slower-than": "-1",
        "commandlog-request-larger-than": "-1",
        "commandlog-reply-larger-than": "-1",
        "crash-log-enabled": "no",
    }
    with server, redis.from_url(server.url, decode_responses=True) as client:
        assert client.config_get(*expected) == expected
        assert subprocess.run(probe, shell=True).returncode == 0
    assert subprocess.run(probe, shell=True).returncode != 0
    assert not leftover.exists()


def test_each_health_check_asks_its_services_port(services):
    for name in BOTS:
        assert (
            services[name]["healthcheck"]["test"][-1]
            == services[name]["environment"]["BACKTALK_METRICS_PORT"]
        )
    assert services["web"]["healthcheck"]["test"][-1] == str(services["web"]["ports"][0]["target"])
