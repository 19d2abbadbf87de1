"""People with plain slixmpp clients, and the bot, in rooms of a real Prosody."""

import re
import ssl
from contextlib import AsyncExitStack, asynccontextmanager
from copy import copy
from secrets import token_hex
from urllib.parse import quote, unquote
from xml.etree.ElementTree import fromstring
from xml.sax.saxutils import escape

import aiohttp

from backtalk import Engine
from backtalk.testing import running
from tests.adapters.xmpp.prosody import PASSWORD
from tests.adapters.xmpp.styled import shown
from tests.waiting import until

MUC = "http://jabber.org/protocol/muc"
REACTIONS = "urn:xmpp:reactions:0"
RETRACT = "urn:xmpp:message-retract:1"
CORRECT = "urn:xmpp:message-correct:0"
FILE = "{jabber:x:oob}x/{jabber:x:oob}url"
STATES = "http://jabber.org/protocol/chatstates"
KEYCAPS = ["", *(f"{digit}\ufe0f\u20e3" for digit in range(1, 10)), "🔟"]


def new_room(service="rooms", name=""):
    return f"{name}{token_hex(4)}@{service}.localhost"


class Person:
    def __init__(self, prosody, name):
        from slixmpp import ClientXMPP

        self.name, self.inbox, self._taken, self._port = name, [], set(), prosody.port
        self.client = ClientXMPP(f"{name}@localhost", PASSWORD, sasl_mech="PLAIN")
        self.client.ca_certs, self.client.enable_direct_tls = prosody.authority, False
        self.client.add_filter("in", lambda stanza: self.inbox.append(stanza) or stanza)

    async def __aenter__(self):
        self.client.connect("127.0.0.1", self._port)
        await self.client.wait_until("session_start")
        await self.send("<presence/>")
        return self

    async def __aexit__(self, *_):
        await self.client.disconnect()
        self.client._run_out_filters.cancel()

    async def iq(self, kind, to, payload):
        request = self.client.make_iq(ito=to, itype=kind, id=token_hex(8))
        request.append(fromstring(payload))
        await request.send()

    async def send(self, xml=" "):
        """The server works in order, so all that this causes has arrived when a ping comes back."""
        self.client.send_raw(xml)
        await self.iq("get", "localhost", "<ping xmlns='urn:xmpp:ping'/>")

    async def join(self, room, nick=None):
        await self.send(f"<presence to='{room}/{nick or self.name}'><x xmlns='{MUC}'/></presence>")

    async def leave(self, room, nick=None):
        await self.send(f"<presence to='{room}/{nick or self.name}' type='unavailable'/>")

    async def administer(self, room, item):
        await self.iq("set", room, f"<query xmlns='{MUC}#admin'><item {item}/></query>")

    async def configure(self, room, option, value):
        await self.iq(
            "set",
            room,
            f"<query xmlns='{MUC}#owner'><x xmlns='jabber:x:data' type='submit'>"
            f"<field var='FORM_TYPE'><value>{MUC}#roomconfig</value></field>"
            f"<field var='muc#roomconfig_{option}'><value>{value}</value></field></x></query>",
        )

    def messages(self, kind, *senders):
        return [
            one
            for one in self.inbox
            if one.name == "message" and one["type"] == kind and one["from"] in senders
        ]

    def presences(self, room):
        return [one for one in self.inbox if one.name == "presence" and one["from"].bare == room]

    def take(self, kind, *senders):
        """The texts of one kind that have come from some senders since the last call."""
        new = [one for one in self.messages(kind, *senders) if id(one) not in self._taken]
        self._taken.update(map(id, new))
        return [
            shown(one)[0] for one in new if is_post(one) and one.xml.find("{urn:xmpp:delay}delay") is None
        ]


def is_post(message):
    return bool(message["body"]) and all(
        message.xml.find(one) is None for one in (f"{{{RETRACT}}}retract", FILE)
    )


def corrected_id(message):
    return next((one.get("id") for one in message.xml.findall(f"{{{CORRECT}}}replace")), None)


def room_id(message):
    """What replies, reactions and retractions call a message: the room's id for it, where there is one."""
    given = message.xml.find("{urn:xmpp:sid:0}stanza-id")
    return message["id"] if given is None else given.get("id")


class XmppStage:
    def __init__(self, store, request, prosody, stack):
        self.people, self.rooms, self.bot_nick = {}, [], "backtalk"
        self._downloaded, self._banned = set(), {}
        self._store, self._request, self.prosody, self._stack = store, request, prosody, stack

    @property
    def room(self):
        return self.rooms[0]

    @property
    def key(self):
        return f"xmpp:{self.room}"

    @property
    def mention(self):
        return self.room

    async def open_channel(self, name):
        """An operator lists rooms before starting the bot. Here the running adapter is given one more.

        The bot is an admin of both, since only by their addresses can it know people from room to room.
        """
        from backtalk_adapters.xmpp.muc import Muc
        from backtalk_adapters.xmpp.reading import Reader

        other = copy(self)
        other.rooms = [room := await self.add_room(name=name)]
        for each in (self.room, room):
            await make_bot_moderator(self, each)
        self.adapter._readers[room] = Reader(Muc(room, self.bot_nick))
        self.adapter._connection._end(self.adapter._connection._outage("is given another room"))
        await until(lambda: room in self.adapter._memberships)
        await self.until_inside()
        return other

    async def person(self, name):
        self.people[name] = await self._stack.enter_async_context(Person(self.prosody, name))
        return self.people[name]

    async def add_room(self, service="rooms", name=""):
        self.rooms.append(room := new_room(service, name))
        for name in ("mod", "ann", "bob"):  # Whoever comes first owns the room.
            await (self.people.get(name) or await self.person(name)).join(room)
        return room

    async def start_bot(self, wait=True, **environment):
        from backtalk_adapters.xmpp import XmppAdapter

        for name, value in (self.prosody.environment(*self.rooms) | environment).items():
            self._request.getfixturevalue("monkeypatch").setenv(name, value)
        self.adapter = XmppAdapter()
        self.engine = Engine(self.adapter, self._store, self._request.getfixturevalue("bot_plugins"))
        self._bot = await self._stack.enter_async_context(AsyncExitStack())
        self._running = await self._bot.enter_async_context(running(self.engine))
        if wait:
            await self.until_inside()

    async def stop_bot(self):
        await self._bot.aclose()

    async def restart(self):
        await self.stop_bot()
        await self.start_bot()

    def is_inside(self):
        memberships = self.adapter._memberships.values()
        is_in_rooms = memberships and all(one.inside and one.catch_up.released for one in memberships)
        return bool(is_in_rooms) and self.adapter._inbox.released

    async def until_inside(self):
        await until(lambda: self.is_inside() or (self._running.done() and self._running.result()))
        await self.settle()

    async def settle(self):
        if self.adapter.connected:
            await self.adapter._connection.ping("localhost")
            await self.engine.idle()
            await self.adapter._connection.ping("localhost")

    async def finish_background_work(self):
        await until(lambda: not self.engine.runtime.background)
        await self.settle()

    async def join(self, person):
        await (self.people.get(person) or await self.person(person)).join(self.room)
        await self.settle()

    async def leave(self, person):
        with self._request.getfixturevalue("monkeypatch").context() as patch:
            patch.setattr("backtalk_adapters.xmpp.members.GRACE_SECONDS", 0)
            await self.people[person].leave(self.room)
            await self.settle()
        await self.settle()

    async def ban(self, person):
        self._banned[person] = person in self.people and self.user_id(person)
        await self.people["mod"].administer(self.room, f"jid='{person}@localhost' affiliation='outcast'")
        await self.settle()

    async def upload(self, person, name, data, caption=""):
        """The bot downloads nothing, so only the message is sent, as a client of today writes it."""
        address = f"https://localhost/files/{quote(name)}"
        facts = f"<name>{escape(name)}</name><media-type>image/png</media-type><size>{len(data)}</size>"
        extra = (
            f"<x xmlns='jabber:x:oob'><url>{address}</url></x><file-sharing xmlns='urn:xmpp:sfs:0'>"
            f"<file xmlns='urn:xmpp:file:metadata:0'>{facts}</file></file-sharing>"
        )
        return await self.post(person, f"{caption}\n{address}".strip(), extra=extra)

    async def files(self):
        found, trust = [], ssl.create_default_context(cafile=self.prosody.authority)
        for message in await self._messages_from(self.bot_nick):
            if (address := message.xml.findtext(FILE)) and address not in self._downloaded:
                assert message["body"] == address, "Clients would not show it inline."
                self._downloaded.add(address)
                async with aiohttp.request("GET", address, ssl=trust, raise_for_status=True) as response:
                    found.append((unquote(address.rpartition("/")[2]), await response.read()))
        return found

    async def is_typing(self):
        await self.adapter._connection.ping("localhost")
        states = await self._elements_from(self.bot_nick, f"{{{STATES}}}*")
        return bool(states) and states[-1].tag.endswith("composing")

    async def reads(self, message_id):
        return shown(await self._latest_version(message_id))[0].replace("\u2060", "")

    async def styled(self, message_id):
        return {"bold": [], "italic": [], "code": []} | shown(await self._latest_version(message_id))[1]

    async def _latest_version(self, message_id):
        messages, first = await self._messages_from(self.bot_nick), self.seen(message_id)
        return [first, *(one for one in messages if corrected_id(one) == first["id"])][-1]

    async def post(self, person, text, reply_to=None, *, extra="", to=None, kind="groupchat", id=None):
        id, sender = id or token_hex(8), self.people[person]
        if reply_to:
            extra += f"<reply xmlns='urn:xmpp:reply:0' to='{self.seen(reply_to)['from']}' id='{reply_to}'/>"
        opening = f"<message to='{to or self.room}' type='{kind}' id='{id}'>"
        await sender.send(f"{opening}<body>{escape(text)}</body>{extra}</message>")
        await self.settle()
        return next((room_id(one) for one in reversed(sender.inbox) if one.xml.get("id") == id), id)

    def seen(self, message_id):
        everything = (one for person in self.people.values() for one in person.inbox)
        return next(one for one in everything if one.name == "message" and room_id(one) == message_id)

    async def edit(self, person, message_id, text):
        chosen = self.seen(message_id)["id"]
        await self.post(person, text, extra=f"<replace xmlns='urn:xmpp:message-correct:0' id='{chosen}'/>")

    async def delete(self, person, message_id):
        retract = f"<retract xmlns='{RETRACT}' id='{message_id}'/>"
        await self.post(
            person, "This message was retracted, but your client cannot show that.", extra=retract
        )

    async def react(self, person, message_id, emoji):
        await self._set_reactions(person, message_id, [*await self._reactions_by(person, message_id), emoji])

    async def unreact(self, person, message_id, emoji):
        emojis = await self._reactions_by(person, message_id)
        await self._set_reactions(person, message_id, [one for one in emojis if one != emoji])

    async def choose(self, person, message_id, number):
        await self.react(person, message_id, KEYCAPS[number])

    async def unchoose(self, person, message_id, number):
        await self.unreact(person, message_id, KEYCAPS[number])

    async def offered(self, message_id):
        return len(await self.reactions(message_id))

    async def _set_reactions(self, person, message_id, emojis):
        listed = "".join(f"<reaction>{escape(one)}</reaction>" for one in emojis)
        reactions = f"<reactions xmlns='{REACTIONS}' id='{message_id}'>{listed}</reactions>"
        reactions += "<store xmlns='urn:xmpp:hints'/>"
        await self.people[person].send(f"<message to='{self.room}' type='groupchat'>{reactions}</message>")
        await self.settle()

    async def reactions(self, message_id):
        return await self._reactions_by(self.bot_nick, message_id)

    async def _reactions_by(self, nick, message_id):
        lists = await self._elements_from(nick, f"{{{REACTIONS}}}reactions[@id='{message_id}']")
        return [one.text for latest in lists[-1:] for one in latest]

    async def exists(self, message_id):
        assert self.seen(message_id) is not None
        return not await self._elements_from(self.bot_nick, f"{{{RETRACT}}}retract[@id='{message_id}']")

    async def last_post(self):
        messages = await self._messages_from(self.bot_nick)
        return room_id([one for one in messages if is_post(one) and not corrected_id(one)][-1])

    async def _elements_from(self, nick, path):
        return [found for one in await self._messages_from(nick) for found in one.xml.findall(path)]

    async def _messages_from(self, nick):
        await self.people["mod"].send()
        return self.people["mod"].messages("groupchat", f"{self.room}/{nick}")

    async def heard(self, notifying=None, room=None):
        room, mod = room or self.room, self.people["mod"]
        await mod.send()
        texts = mod.take("groupchat", f"{room}/{self.bot_nick}")
        present = {one["from"].resource: one["type"] != "unavailable" for one in mod.presences(room)}
        nicks = [name for name in self.people if present.get(name)]
        highlighted = set(re.findall(rf"\b({'|'.join(nicks)})\b", "\n".join(texts).lower()))
        assert highlighted == ({notifying} if notifying else set())
        return [text.replace("\u2060", "") for text in texts]

    def user_id(self, person):
        user = self.adapter._memberships[self.room].room.user(person)
        return user.id if user else self._banned[person]


@asynccontextmanager
async def empty_stage(store, request, prosody=None):
    async with AsyncExitStack() as stack:
        yield XmppStage(store, request, prosody or request.getfixturevalue("prosody"), stack)


@asynccontextmanager
async def open_stage(store, request):
    async with empty_stage(store, request) as stage:
        await stage.add_room()
        await stage.start_bot()
        yield stage


async def start_learning(stage, **environment):
    await stage.start_bot(**environment)
    for room in stage.rooms:
        await stage.post("mod", "!learn on", to=room)
        assert "Learning is on" in (await stage.heard(room=room))[0]


async def make_bot_moderator(stage, room):
    await stage.people["mod"].administer(room, "jid='backtalk@localhost' affiliation='admin'")
