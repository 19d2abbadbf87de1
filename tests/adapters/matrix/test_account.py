"""Settings, logins and the check behind `backtalk doctor`."""

import json
import stat

import pytest
from aiohttp import web

from backtalk import BacktalkError
from backtalk.config import NotConfiguredError
from backtalk_adapters.matrix import MatrixAdapter
from backtalk_adapters.matrix.settings import MatrixSettings
from tests.adapters.matrix.proxy import running_proxy
from tests.adapters.matrix.stage import WatchedEngine, variables
from tests.adapters.matrix.synapse import SynapseError
from tests.servers import free_port
from tests.waiting import until


@pytest.fixture
def account(synapse, monkeypatch):
    account = synapse.register("backtalk")
    for name, value in variables(account).items():
        monkeypatch.setenv(name, value)
    return account


def devices(account):
    return {device["device_id"] for device in account.call("GET", "devices")["devices"]} - {account.device}


@pytest.mark.parametrize(
    ("inviters", "allowed"),
    [
        ("*", {"@a:home.org", "@b:far.org", "@c:evilhome.org"}),
        ("home.org", {"@a:home.org"}),
        ("far.org", {"@b:far.org"}),
    ],
)
def test_inviters_are_matched_whole(inviters, allowed):
    settings = MatrixSettings(homeserver="home.org", token="t", inviters=inviters)
    people = ["@a:home.org", "@b:far.org", "@c:evilhome.org"]
    assert {person for person in people if settings.lists_inviter(person)} == allowed


@pytest.mark.parametrize(
    ("variable", "value", "named"),
    [
        ("HOMESERVER", "", "localhost does not say where .* set BACKTALK_MATRIX_HOMESERVER"),
        ("HOMESERVER", "ftp://127.0.0.1", "BACKTALK_MATRIX_HOMESERVER is not valid"),
        ("HOMESERVER", "http://bot:wrong-secret@127.0.0.1:{closed}", "the server's address alone"),
        ("HOMESERVER", "http://127.0.0.1:{closed}", "Cannot reach .* BACKTALK_MATRIX_HOMESERVER"),
        ("HOMESERVER", "{url}/elsewhere", "does not answer as a homeserver"),
        ("PASSWORD", "", "Set BACKTALK_MATRIX_USER and BACKTALK_MATRIX_PASSWORD, or"),
        ("PASSWORD", "wrong-secret", "does not accept BACKTALK_MATRIX_USER with"),
        ("TOKEN", "wrong-secret", "does not accept BACKTALK_MATRIX_TOKEN"),
        ("TOKEN", "wrong-secret\nand more", "BACKTALK_MATRIX_TOKEN is not valid"),
        ("RECOVERY_KEY", "wrong-secret", "BACKTALK_MATRIX_RECOVERY_KEY is not valid"),
        ("TOKEN", "{anns}", "belongs to @ann"),
    ],
)
async def test_a_wrong_setting_gets_one_sentence(
    account, synapse, store, monkeypatch, variable, value, named
):
    value = value.format(closed=free_port(), url=synapse.url, anns=synapse.ann.token)
    monkeypatch.setenv(f"BACKTALK_MATRIX_{variable}", value)
    for attempt in (lambda: WatchedEngine(store, []).run(), lambda: MatrixAdapter().check()):
        with pytest.raises(BacktalkError, match=named) as failure:
            await attempt()
        assert "wrong-secret" not in str(failure.value)


async def test_checks_and_restarts_share_one_login(stage, tmp_path):
    [device] = devices(stage.account)
    assert await MatrixAdapter().check() == (
        f"Signed in as {stage.account.id}, on the device {device}. It is cross-signed."
    )
    await stage.enter()
    login = (tmp_path / "data/matrix/login.json").read_text()
    await stage.stop()
    await stage.start()
    assert (tmp_path / "data/matrix/login.json").read_text() == login
    assert devices(stage.account) == {device}
    for path in (tmp_path / "data").rglob("*"):
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path


async def test_a_check_before_the_first_run_keeps_its_login(account):
    for _ in range(2):
        assert "first runs" in await MatrixAdapter().check()
    assert len(devices(account)) == 1


async def test_a_second_bot_on_the_folder_is_refused(stage, store):
    with pytest.raises(BacktalkError, match="Another Matrix bot"):
        await WatchedEngine(store, []).run()


async def test_an_expired_token_is_renewed_on_the_same_device(stage, tmp_path):
    await stage.enter()
    await stage.stop()
    [device], file = devices(stage.account), tmp_path / "data/matrix/login.json"
    brief = stage.account.log_in(device_id=device, refresh_token=True)
    file.write_text(json.dumps(json.loads(file.read_text()) | {"token": brief.token}))
    await stage.start()

    def has_expired():
        try:
            brief.call("GET", "account/whoami")
        except SynapseError as refusal:
            return refusal.args[0]["soft_logout"]

    await until(has_expired)
    assert "0 messages" in await stage.ask("mod", "!stats")
    assert brief.token not in file.read_text()
    assert devices(stage.account) == {device}


async def test_a_token_works_until_it_is_revoked(stage, monkeypatch, tmp_path):
    await stage.stop()
    login = stage.account.log_in()
    monkeypatch.setenv("BACKTALK_MATRIX_TOKEN", login.token)
    for unneeded in ("USER", "PASSWORD"):
        monkeypatch.delenv(f"BACKTALK_MATRIX_{unneeded}")
    await stage.start()
    await stage.enter()
    assert login.token not in (tmp_path / "data/matrix/login.json").read_text()
    login.call("POST", "logout", {})
    stage.synapse.mod.say(stage.room, "this ends its long poll")
    with pytest.raises(BacktalkError, match=r"signed the bot out .* new BACKTALK_MATRIX_TOKEN"):
        await stage.stopped()


async def test_another_clients_device_is_not_taken_over(account, encrypting, store, monkeypatch):
    await encrypting(account)
    monkeypatch.setenv("BACKTALK_MATRIX_TOKEN", account.token)
    with pytest.raises(BacktalkError, match="a token that no client has used"):
        await WatchedEngine(store, []).run()


@pytest.mark.parametrize("name", ["login.json", "keys.db"])
async def test_a_damaged_file_gets_one_sentence(stage, store, tmp_path, name):
    await stage.stop()
    next(tmp_path.rglob(name)).write_text("damage " * 1000)
    with pytest.raises(BacktalkError, match="damaged"):
        await WatchedEngine(store, []).run()


@pytest.fixture
async def domain(account, synapse, monkeypatch):
    """The web site of the domain in the bot's user id."""
    monkeypatch.delenv("BACKTALK_MATRIX_HOMESERVER")
    async with running_proxy(synapse.url) as site:
        monkeypatch.setattr("backtalk_adapters.matrix.discovery.ORIGIN", site.url)
        yield site


async def test_the_homeserver_is_found_from_the_user_id_and_remembered(domain, account, synapse):
    domain.answers["/.well-known/matrix/client"] = lambda _: web.Response(
        status=301, headers={"Location": "/moved"}
    )
    domain.answers["/moved"] = lambda _: web.json_response({"m.homeserver": {"base_url": f"{synapse.url}/"}})
    assert account.id in await MatrixAdapter().check()
    domain.answers["/moved"] = lambda _: web.Response(status=503)
    assert account.id in await MatrixAdapter().check()
    assert domain.sent_to("/_matrix/") == []
    assert len(devices(account)) == 1


async def test_a_domain_without_well_known_is_the_homeserver(domain, account):
    domain.answers["/.well-known"] = lambda _: web.Response(status=404)
    assert account.id in await MatrixAdapter().check()
    assert domain.sent_to("/login")


@pytest.mark.parametrize("page", ["<html>", "[]", '{"m.homeserver": {"base_url": "nowhere"}}'])
async def test_a_broken_well_known_gets_one_sentence(domain, page):
    domain.answers["/.well-known"] = lambda _: web.Response(text=page)
    with pytest.raises(BacktalkError, match="set BACKTALK_MATRIX_HOMESERVER"):
        await MatrixAdapter().check()


async def test_well_known_may_not_change_the_scheme(domain):
    found = {"m.homeserver": {"base_url": domain.url.replace("http:", "https:")}}
    domain.answers["/.well-known"] = lambda _: web.json_response(found)
    with pytest.raises(BacktalkError, match="without TLS"):
        await MatrixAdapter().check()


def test_a_bare_user_name_needs_a_homeserver():
    with pytest.raises(NotConfiguredError, match="a whole id"):
        MatrixSettings(user="backtalk", password="secret")


async def test_a_locked_account_is_waited_for(chat, synapse):
    def lock(locked):
        synapse.admin.call("PUT", f"/_synapse/admin/v2/users/{chat.account.id}", {"locked": locked})

    before = devices(chat.account)
    lock(True)
    synapse.ann.say(chat.room, "this ends its long poll")
    await chat.until(lambda: not chat.engine.adapter.connected)
    with pytest.raises(BacktalkError, match="locked the bot's account"):
        await MatrixAdapter().check()
    synapse.ann.say(chat.room, "said while it was locked")
    lock(False)
    assert "2 messages" in await chat.ask("ann", "!stats")
    assert devices(chat.account) == before


@pytest.mark.parametrize(
    ("path", "status", "answer", "sentence"),
    [
        ("/login", 403, {"errcode": "M_USER_DEACTIVATED"}, "has shut the bot's account"),
        ("/login", 400, {"errcode": "M_UNKNOWN"}, "if it takes no passwords"),
        ("/login", 200, {}, "does not answer as a homeserver"),
        ("/whoami", 403, {"errcode": "M_USER_SUSPENDED"}, "has shut the bot's account"),
        ("/whoami", 200, {"user_id": "@bridge:localhost"}, "has no device"),
    ],
)
async def test_a_login_that_comes_to_nothing_says_why(
    domain, account, monkeypatch, path, status, answer, sentence
):
    monkeypatch.setenv("BACKTALK_MATRIX_HOMESERVER", domain.url)
    if path == "/whoami":
        monkeypatch.setenv("BACKTALK_MATRIX_TOKEN", account.token)
    domain.answers[path] = lambda _: web.json_response(answer, status=status)
    with pytest.raises(BacktalkError, match=sentence):
        await MatrixAdapter().check()
