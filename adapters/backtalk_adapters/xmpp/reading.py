"""What a room's stanzas mean, and which message each of their ids names.

A message's id is the one that the room gave it, since replies and reactions name that. Corrections and
retractions name it by an *alias*: an id mixed with the sender's, so that it cannot name another's message.
"""

from datetime import datetime
from xml.etree.ElementTree import Element

from backtalk import Deleted, Edited, Event, Message, User
from backtalk_adapters.xmpp import stanzas
from backtalk_adapters.xmpp.memory import Latest, digest
from backtalk_adapters.xmpp.muc import Muc, Source
from backtalk_adapters.xmpp.stanzas import attribute, attributes


def alias(owner: str, id: str) -> str:
    return digest(owner, id)


def fingerprint(owner: str, stanza: Element) -> str:
    """An id for a message to which the room gives none. Some clients use their own ids again."""
    return alias(owner, f"{stanza.get('id')}\0{stanzas.body(stanza)}")


class Reader:
    """Turns one room's stanzas into events. It outlasts a connection."""

    def __init__(self, room: Muc) -> None:
        self.room = room
        self.authors: Latest[str, str] = Latest()
        """Message ids -> their authors', for answering privately."""
        self.ids: Latest[str, str] = Latest()
        """Aliases, and the ids of corrections -> message ids."""
        self._retracted: Latest[str, None] = Latest()
        self._heard: Latest[str, None] = Latest()

    def follow(self, stanza: Element, at: datetime, source: Source = "live") -> list[Event]:
        """What the room's next stanza does, given those before it. The bot's own do nothing."""
        author = self.room.author(stanza, source)
        if author and (author.bot or (source == "live" and self._is_resent(stanza, author))):
            return []
        match self.event(stanza, at, source):
            case Deleted() as deleted:
                ids = tuple(self.ids.get(id, id) for id in deleted.ids)
                for id in ids:
                    self._retracted[id] = None
                return [deleted.model_copy(update={"ids": ids})]
            case Edited(message=message) as edited:
                former = self.room.former_id(self.room.sender(stanza, source))
                versions = [message]
                if former and message.id not in self.ids:  # It may be stored under the author's former id.
                    id = alias(former, attribute(stanza, "correct:replace", "id"))
                    versions.append(message.model_copy(update={"id": id}))
                return [
                    edited.model_copy(update={"message": self._remembered(one, source)}) for one in versions
                ]
            case Message() as message:
                return [self._remembered(message, source)]
        return []

    def has_seen_retracted(self, message: Message) -> bool:
        """Whether a message was retracted live, perhaps after a backfill had read its first page."""
        return any(id in self._retracted for id in (message.id, *message.edit_ids))

    def event(self, stanza: Element, at: datetime, source: Source) -> Event | None:
        """What a stanza amounts to by itself. A correction or retraction names its message by an alias."""
        room, retracted = self.room, stanzas.retracted_id(stanza)
        if not stanzas.sender(stanza)[1]:  # The room speaks for a moderator (XEP-0425).
            ids = (retracted, alias(room.address, retracted))  # Format 1 stored only the second.
            return Deleted(channel=room.channel, ids=ids) if retracted else None
        if not (author := room.author(stanza, source)):
            return None
        if retracted:
            owners = filter(None, (author.id, room.former_id(room.sender(stanza, source))))
            return Deleted(channel=room.channel, ids=tuple(alias(owner, retracted) for owner in owners))
        text, corrected = stanzas.body(stanza), attribute(stanza, "correct:replace", "id")
        attachments = stanzas.attachments(stanza)
        if not (text or attachments or corrected):
            return None
        given = room.stanza_id(stanza)
        id = alias(author.id, corrected) if corrected else given or fingerprint(author.id, stanza)
        # A retraction may name a message by any of its ids.
        names = filter(None, (stanza.get("id"), *attributes(stanza, "sid:origin-id", "id")[:1], given))
        others = dict.fromkeys([*(alias(author.id, name) for name in names), given])
        mentioned = (
            [one for one in room.occupants if f"@{one.lower()}" in text.lower()] if "@" in text else []
        )
        answered = attribute(stanza, "reply:reply", "id")
        message = Message(
            channel=room.channel,
            id=id,
            author=author,
            text=text,
            attachments=attachments,
            # A correction does not say how old its message is, so it can only replace one that is stored.
            time=None if corrected else at,
            edited=at if corrected else None,
            edit_ids=tuple(other for other in others if other not in ("", id)),
            mentions=tuple(filter(None, map(room.user, mentioned))),
            addressed=room.nick in mentioned
            or attribute(stanza, "reply:reply", "to") == f"{room.address}/{room.nick}",
            reply_to=self.ids.get(answered, answered),
        )
        return Edited(channel=room.channel, message=message) if corrected else message

    def _remembered(self, message: Message, source: Source) -> Message:
        id = self.ids.get(message.id, message.id)
        self.authors[id] = message.author.id
        for other in message.edit_ids:
            self.ids[other] = id
        return message.model_copy(update={"id": id, "replayed": source != "live"})

    def _is_resent(self, stanza: Element, author: User) -> bool:
        """Whether it is a repeat. A phone that reconnects sends again what it is unsure of, marked late."""
        mark = fingerprint(author.id, stanza)
        is_repeat, self._heard[mark] = mark in self._heard, None
        return is_repeat and stanzas.is_delayed(stanza)
