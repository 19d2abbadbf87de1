"""People with plain slixmpp clients, and the bot, in rooms of a real Prosody."""

import re
from contextlib import AsyncExitStack, asynccontextmanager
from secrets import token_hex
from xml.etree.ElementTree import fromstring
from xml.sax.saxutils import escape

from backtalk import Engine
from backtalk.testing import running
from tests.adapters.xmpp.prosody import PASSWORD
from tests.waiting import until

MUC = "http://jabber.org/protocol/muc"


def new_room(service="rooms"):
    return f"{token_hex(4)}@{service}.localhost"


class Person:
    def __init__(self, prosody, name):
        from slixmpp import ClientXMPP

        self.name, self.inbox, self._port = name, [], prosody.port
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

    def take(self, kind, *senders):
        """The texts of one kind that have come from some senders since the last call."""
        taken = [
            one
            for one in self.inbox
            if one.name == "message" and one["type"] == kind and one["from"] in senders
        ]
        self.inbox = [one for one in self.inbox if all(one is not other for other in taken)]
        return [one["body"] for one in taken if one.xml.find("{urn:xmpp:delay}delay") is None]


class XmppStage:
    def __init__(self, store, request, prosody, stack):
        self.people, self.rooms, self.bot_nick = {}, [], "backtalk"
        self._store, self._request, self.prosody, self._stack = store, request, prosody, stack

    @property
    def room(self):
        return self.rooms[0]

    @property
    def key(self):
        return f"xmpp:{self.room}"

    async def person(self, name):
        self.people[name] = await self._stack.enter_async_context(Person(self.prosody, name))
        return self.people[name]

    async def add_room(self, service="rooms"):
        self.rooms.append(room := new_room(service))
        for name in ("mod", "ann", "bob"):  # Whoever comes first owns the room.
            await (self.people.get(name) or await self.person(name)).join(room)
        return room

    async def start_bot(self, wait=True):
        from backtalk_adapters.xmpp import XmppAdapter

        for name, value in self.prosody.environment(*self.rooms).items():
            self._request.getfixturevalue("monkeypatch").setenv(name, value)
        self.adapter = XmppAdapter()
        self.engine = Engine(self.adapter, self._store, self._request.getfixturevalue("bot_plugins"))
        self._bot = await self._stack.enter_async_context(AsyncExitStack())
        self._running = await self._bot.enter_async_context(running(self.engine))
        if wait:
            await self.until_inside()

    async def stop_bot(self):
        await self._bot.aclose()

    def is_inside(self):
        memberships = self.adapter._memberships.values()
        return bool(memberships) and all(membership.inside for membership in memberships)

    async def until_inside(self):
        await until(lambda: self.is_inside() or (self._running.done() and self._running.result()))
        await self.settle()

    async def settle(self):
        if self.adapter.connected:
            await self.adapter._connection.ping("localhost")
            await self.engine.idle()
            await until(lambda: not self.engine.dispatcher.background)
            await self.adapter._connection.ping("localhost")

    async def post(self, person, text, extra="", to=None, kind="groupchat"):
        id = token_hex(8)
        opening = f"<message to='{to or self.room}' type='{kind}' id='{id}'>"
        await self.people[person].send(f"{opening}<body>{escape(text)}</body>{extra}</message>")
        await self.settle()
        return id

    async def edit(self, person, message_id, text):
        await self.post(person, text, f"<replace xmlns='urn:xmpp:message-correct:0' id='{message_id}'/>")

    async def delete(self, person, message_id):
        """As XEP-0424 asks, it names the message by the room's id for it, where there is one."""
        await self.people[person].send()
        echo = next(one for one in self.people[person].inbox if one["id"] == message_id)
        given = echo.xml.find("{urn:xmpp:sid:0}stanza-id")
        target = message_id if given is None else given.get("id")
        retract = f"<retract xmlns='urn:xmpp:message-retract:1' id='{target}'/>"
        await self.post(person, "This message was retracted, but your client cannot show that.", retract)

    async def heard(self, room=None):
        room, mod = room or self.room, self.people["mod"]
        await mod.send()
        texts = mod.take("groupchat", f"{room}/{self.bot_nick}")
        assert not re.search(rf"\b({'|'.join(self.people)})\b", "\n".join(texts), re.IGNORECASE)
        return [text.replace("\u2060", "") for text in texts]

    def user_id(self, person):
        return self.adapter._memberships[self.room].room.user(person).id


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
