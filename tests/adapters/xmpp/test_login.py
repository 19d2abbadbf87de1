"""`backtalk xmpp` as a process: what it accepts, and what it refuses in one sentence."""

import asyncio
import os

import pytest

from backtalk import BacktalkError
from tests.adapters.xmpp.prosody import PASSWORD, Prosody
from tests.adapters.xmpp.stage import Person, new_room
from tests.programs import BACKTALK
from tests.waiting import until


@pytest.mark.parametrize(
    ("changes", "sentence"),
    [
        ({"BACKTALK_XMPP_PASSWORD": "wrong"}, "refused the login"),
        ({"SSL_CERT_FILE": os.devnull}, "certificate of localhost was refused"),
        ({"BACKTALK_XMPP_JID": "backtalk@elsewhere.localhost"}, "Hostname mismatch"),
        ({"BACKTALK_XMPP_ROOMS": ""}, "Set BACKTALK_XMPP_ROOMS"),
        ({"BACKTALK_XMPP_ROOMS": "lobby"}, "BACKTALK_XMPP_ROOMS is not valid"),
        ({"BACKTALK_XMPP_SERVER": "127.0.0.1:port"}, "BACKTALK_XMPP_SERVER is not valid"),
        ({"BACKTALK_XMPP_SERVER": "127.0.0.1/xmpp"}, "a host, or host:port"),
        ({"BACKTALK_XMPP_JID": "back:talk@localhost"}, "looks like name@example.org"),
        ({"BACKTALK_XMPP_NICK": "back\atalk"}, "does not allow that nickname"),
    ],
)
def test_wrong_settings(backtalk, prosody, changes, sentence):
    done = backtalk("xmpp", check=False, **prosody.environment(new_room()) | changes)
    assert done.returncode == 1
    assert sentence in done.stderr.splitlines()[-1]
    assert PASSWORD not in done.stderr


def test_it_never_logs_in_without_tls(backtalk, tmp_path):
    with Prosody(tmp_path / "prosody", modules=()) as server:
        done = backtalk("xmpp", check=False, **server.environment(new_room()))
    assert "offers no TLS" in done.stderr
    log = (server.folder / "prosody.log").read_text()
    assert "Client connected" in log
    assert "Authenticated" not in log


async def test_the_check_for_doctor(prosody, monkeypatch):
    from backtalk_adapters.xmpp import XmppAdapter

    for name, value in prosody.environment(room := new_room()).items():
        monkeypatch.setenv(name, value)
    with pytest.raises(BacktalkError, match="does not exist"):
        await XmppAdapter().check()
    async with Person(prosody, "mod") as mod:
        await mod.join(room)
        assert "verified TLS" in await XmppAdapter().check()


async def test_it_serves_a_room_and_stops_cleanly(prosody):
    room = new_room()
    async with Person(prosody, "mod") as mod:
        await mod.join(room)
        bot = await asyncio.create_subprocess_exec(
            *BACKTALK,
            "xmpp",
            env=os.environ | prosody.environment(room),
            stderr=asyncio.subprocess.PIPE,
        )
        try:
            await until(lambda: any(one["from"] == f"{room}/backtalk" for one in mod.inbox))
            for text in ("!learn on", "private marmalade", "!say"):
                await mod.send(f"<message to='{room}' type='groupchat'><body>{text}</body></message>")
            await until(lambda: "private marmalade" in mod.take("groupchat", f"{room}/backtalk"))
        finally:
            bot.terminate()
            log = (await bot.communicate())[1].decode()
    assert bot.returncode == 0
    assert f"Joined {room}" in log
    assert not any(word in log for word in ("marmalade", PASSWORD, "ERROR", "WARNING"))
