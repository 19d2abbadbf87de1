"""One logged-in stream to the server, always over verified TLS."""

import asyncio
import logging
import ssl
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Literal
from xml.etree.ElementTree import Element

from slixmpp import JID, ClientXMPP
from slixmpp.exceptions import IqError, IqTimeout
from slixmpp.stanza import StreamFeatures
from slixmpp.xmlstream import StanzaBase, tostring
from slixmpp.xmlstream.handler import Callback
from slixmpp.xmlstream.matcher import MatchXPath

from backtalk import BacktalkError
from backtalk.faults import contained
from backtalk_adapters.xmpp.settings import XmppSettings
from backtalk_adapters.xmpp.stanzas import CLIENT, error_condition

# In seconds.
PATIENCE = 30
HEARTBEAT = 60
BACKOFF = (0.5, 30)
"""The first and the longest pause before trying again."""

PASSWORD_MECHANISMS = {"PLAIN", "SCRAM-SHA-1", "SCRAM-SHA-256", "SCRAM-SHA-512"}


class DisconnectedError(BacktalkError):
    """The server cannot be reached just now."""


class StanzaError(BacktalkError):
    """The server or a room said no."""

    def __init__(self, condition: str) -> None:
        super().__init__(condition)
        self.condition = condition


class _Client(ClientXMPP):
    """slixmpp leaves its sending task running after the end, which keeps the whole client alive."""

    sending: asyncio.Task[None] | None = None

    async def run_filters(self) -> None:
        self.sending = asyncio.current_task()
        await super().run_filters()


class Connection:
    def __init__(self, settings: XmppSettings, resource: str = "") -> None:
        """Logging in with a `resource` ends any other session that has it."""
        logging.getLogger("slixmpp").setLevel(logging.CRITICAL)  # Even its errors quote whole stanzas.
        self._settings = settings
        self.address = settings.jid
        self.server = JID(settings.jid).domain
        self._ready = asyncio.Event()
        self._problem: BacktalkError | None = None
        self._ended = asyncio.Event()
        self._client = client = _Client(
            f"{settings.jid}/{resource}" if resource else settings.jid,
            settings.password.get_secret_value(),
            plugin_config={"feature_mechanisms": {"use_mechs": PASSWORD_MECHANISMS}},
        )
        client.register_plugin("xep_0199")  # It answers the server's pings.
        # With acknowledgements, the server keeps what it wrote to a dead link. Catching up replaces resuming.
        client.register_plugin("xep_0198", {"allow_resume": False})
        client.add_filter("in", self._insist_on_tls)
        handlers: dict[str, Callable[[Any], None]] = {
            "session_start": lambda _: self._ready.set(),
            "connection_failed": self._check_certificate,
            "ssl_invalid_chain": self._on_disconnected,
            "failed_all_auth": lambda _: self._end(BacktalkError(self._bad_login)),
            "failed_auth": self._check_login_failure,
            "reconnect_delay": lambda _: self._end(self._outage("cannot be reached")),
            "disconnected": self._on_disconnected,
        }
        for event, handler in handlers.items():
            client.add_event_handler(event, handler)

    async def open(self) -> None:
        """Log in. Only a `DisconnectedError` is worth trying again."""
        self._client.connect(*self._settings.server or ())
        try:
            async with asyncio.timeout(PATIENCE):
                await self._ready.wait()
        except TimeoutError:
            self._end(self._outage("does not answer"))
        if self._problem:
            raise self._problem

    def listen(self, kind: str, handler: Callable[[Element], None]) -> Callable[[], object]:
        """Hand over each `message` or `presence` in order of arrival, until the result is called."""

        def hand_over(stanza: StanzaBase) -> None:
            # slixmpp would answer a fault with an error stanza, for which a room puts the sender out.
            with contained("Reading a stanza"):
                handler(stanza.xml)

        name = self._client.new_id()
        self._client.register_handler(Callback(name, MatchXPath(f"{{{CLIENT}}}{kind}"), hand_over))
        return partial(self._client.remove_handler, name)

    def send(self, stanza: Element) -> None:
        if self._problem:
            raise self._problem
        self._client.send(tostring(stanza, xmlns=CLIENT, top_level=True))

    async def post(self, stanza: Element, sender: str) -> Element:
        """Send a message to a room, and return the copy that comes back from the bot's place in it."""
        answer: asyncio.Future[Element] = asyncio.get_running_loop().create_future()

        def watch(seen: Element) -> None:
            is_ours = seen.get("id") == stanza.get("id") and seen.get("from") in (sender, stanza.get("to"))
            if is_ours and not answer.done():
                answer.set_result(seen)

        stop_listening = self.listen("message", watch)
        try:
            self.send(stanza)
            echo = await asyncio.wait_for(answer, PATIENCE)
        except TimeoutError:
            raise BacktalkError("The room did not answer.") from None
        finally:
            stop_listening()
        if echo.get("type") == "error":
            raise BacktalkError(f"The room refused my message: {error_condition(echo)}.")
        return echo

    async def ask(self, to: str, query: Element, kind: Literal["get", "set"] = "get") -> Element:
        """The answer to a query, or `StanzaError`."""
        request = self._client.make_iq(self._client.new_id(), ito=JID(to), itype=kind)
        request.append(query)
        try:
            answer: StanzaBase = await request.send(timeout=PATIENCE)  # type: ignore[no-untyped-call]
        except IqError as refusal:
            raise StanzaError(error_condition(refusal.iq.xml)) from None
        except IqTimeout:
            raise StanzaError("remote-server-timeout") from None
        return answer.xml

    async def ping(self, to: str) -> str:
        """The error that a ping meets, if any."""
        try:
            await self.ask(to, Element("{urn:xmpp:ping}ping"))
        except StanzaError as refusal:
            return refusal.condition
        return ""

    async def until_lost(self) -> None:
        """Raise `DisconnectedError` once the stream ends or goes quiet."""
        while not self._problem:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._ended.wait(), HEARTBEAT)
            if not self._problem and await self.ping(self.server) == "remote-server-timeout":
                self._end(self._outage("does not answer"))
        raise self._problem

    async def close(self) -> None:
        self._client.cancel_connection_attempt()
        if "stream_management" in self._client.features:  # Or else the last messages would come again.
            self._client.plugin["xep_0198"].send_ack()  # type: ignore[no-untyped-call]
        await self._client.disconnect(wait=1)
        if self._client.sending:
            self._client.sending.cancel()

    def _insist_on_tls(self, stanza: StanzaBase) -> StanzaBase | None:
        secure = isinstance(self._client.socket, ssl.SSLObject)
        if isinstance(stanza, StreamFeatures) and not secure and "starttls" not in stanza["features"]:
            self._end(BacktalkError(f"The XMPP server {self.server} offers no TLS, so I will not log in."))
            return None
        return stanza

    def _on_disconnected(self, reason: object) -> None:
        self._check_certificate(reason)
        self._end(self._outage("closed the connection"))

    def _check_certificate(self, failure: object) -> None:
        if isinstance(failure, ssl.SSLCertVerificationError):
            self._end(
                BacktalkError(
                    f"The certificate of {self.server} was refused ({failure.verify_message.rstrip('.')}): "
                    "if a private authority signed it, name that authority's file in SSL_CERT_FILE."
                )
            )

    def _check_login_failure(self, failure: StanzaBase) -> None:
        if failure["condition"] == "temporary-auth-failure":
            self._end(self._outage("cannot check passwords just now"))

    @property
    def _bad_login(self) -> str:
        return f"{self.server} refused the login: check BACKTALK_XMPP_JID and BACKTALK_XMPP_PASSWORD."

    def _outage(self, what: str) -> DisconnectedError:
        return DisconnectedError(f"The XMPP server {self.server} {what}.")

    def _end(self, problem: BacktalkError) -> None:
        self._problem = self._problem or problem
        self._ready.set()
        self._ended.set()
        self._client.abort()
