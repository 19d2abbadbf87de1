"""What an export holds besides talk is left out, under the right reason."""

import pytest

from backtalk_adapters.archives.archive import Skipped
from tests.adapters.archives.samples import (
    element_json,
    indented,
    matrix_event,
    outbox,
    package_json,
    skipped,
    slack_post,
    telegram_chat,
    telegram_post,
    texts,
    toot,
)


def element(**fields):
    return element_json(matrix_event(1, "tea"), matrix_event(2, **fields))


EDIT = {"msgtype": "m.text", "body": "* tea", "m.relates_to": {"rel_type": "m.replace", "event_id": "$1"}}
EXPORTS = {
    "discord package": (package_json("tea", ""), Skipped.NO_TEXT),
    "element, encrypted": (element(type="m.room.encrypted"), Skipped.ENCRYPTED),
    "element, an edit": (element(content=EDIT), Skipped.OTHER_VERSION),
    "irc, a service": ("[11:30:00] <ada> tea\n[11:30:01] <ChanServ> welcome\n", Skipped.BOT),
    "irc, nothing": ("[11:30:00] <ada> tea\n[11:30:01] <ada>\n", Skipped.NO_TEXT),
    "json lines, a timer": ('{"text": "tea"}\n{"kind": "timer"}\n', Skipped.NO_TEXT),
    "mastodon": (outbox(toot(1, "tea"), toot(2, "")), Skipped.NO_TEXT),
    "slack": (indented([slack_post(1, "tea"), slack_post(2, "")]), Skipped.NO_TEXT),
    "telegram": (
        indented(telegram_chat(telegram_post(1, "tea"), telegram_post(2, "a gif", via_bot="@gif"))),
        Skipped.BOT,
    ),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_it_is_left_out(save, name):
    export, reason = EXPORTS[name]
    path = save(export)
    assert (texts(path), skipped(path)) == (["tea"], [reason])
