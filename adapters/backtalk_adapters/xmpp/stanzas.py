"""Translation: stanzas to events, and replies to stanzas. Nothing here touches the network."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from hashlib import blake2b
from secrets import token_hex
from xml.etree.ElementTree import Element, SubElement

from backtalk import Channel, Deleted, Edited, Event, Message, User
from backtalk.text.cleaning import printable

CLIENT = "jabber:client"
MUC = "http://jabber.org/protocol/muc"
DISCO = "http://jabber.org/protocol/disco#info"
OCCUPANT_ID = "urn:xmpp:occupant-id:0"  # XEP-0421
ARCHIVE = "urn:xmpp:mam:2"  # XEP-0313
PAGING = "http://jabber.org/protocol/rsm"  # XEP-0059
NAMESPACES = {
    "": CLIENT,
    "user": f"{MUC}#user",
    "disco": DISCO,
    "occupant": OCCUPANT_ID,
    "archive": ARCHIVE,
    "error": "urn:ietf:params:xml:ns:xmpp-stanzas",
    "delay": "urn:xmpp:delay",  # XEP-0203
    "forward": "urn:xmpp:forward:0",  # XEP-0297
    "correct": "urn:xmpp:message-correct:0",  # XEP-0308
    "sid": "urn:xmpp:sid:0",  # XEP-0359
    "eme": "urn:xmpp:eme:0",  # XEP-0380
    "spoiler": "urn:xmpp:spoiler:0",  # XEP-0382
    "omemo": "eu.siacs.conversations.axolotl",  # XEP-0384
    "fasten": "urn:xmpp:fasten:0",  # XEP-0422
    "retract": "urn:xmpp:message-retract:1",  # XEP-0424
    "retract0": "urn:xmpp:message-retract:0",
    "reactions": "urn:xmpp:reactions:0",  # XEP-0444
    "reply": "urn:xmpp:reply:0",  # XEP-0461
}
NOT_TALK = ("spoiler:spoiler", "eme:encryption", "omemo:encrypted", "reactions:reactions")
"""With one of these, the body is hidden, or only a stand-in for older clients."""
NOT_XML = re.compile("[\ufffe\uffff]")
WORD_JOINER = "\u2060"


def find(stanza: Element, path: str) -> Element | None:
    return stanza.find(path, NAMESPACES)


def attributes(stanza: Element, path: str, name: str) -> list[str]:
    return [value for found in stanza.iterfind(path, NAMESPACES) if (value := found.get(name))]


def attribute(stanza: Element, path: str, name: str) -> str:
    """The last one counts, since a room adds its own elements after the sender's."""
    return "".join(attributes(stanza, path, name)[-1:])


def sender(stanza: Element) -> tuple[str, str]:
    """The bare address that a stanza is from, and the nickname if that is a room."""
    address, _, nick = stanza.get("from", "").partition("/")
    return address, nick


def error_condition(stanza: Element) -> str:
    condition = find(stanza, "error/error:*")
    return "undefined-condition" if condition is None else condition.tag.rpartition("}")[2]


def is_replay(stanza: Element) -> bool:
    return find(stanza, "delay:delay") is not None


def body(stanza: Element) -> str:
    if any(find(stanza, path) is not None for path in NOT_TALK):
        return ""
    return stanza.findtext("body", "", NAMESPACES).removeprefix("/me ").replace(WORD_JOINER, "")


def retraction(stanza: Element, channel: Channel, by: str) -> Deleted | None:
    """`by` is the id of the sender, or the room's address when it speaks for a moderator (XEP-0425)."""
    target = attribute(stanza, "retract:retract", "id")
    if find(stanza, "fasten:apply-to//retract0:retract") is not None:
        target = target or attribute(stanza, "fasten:apply-to", "id")
    return Deleted(channel=channel, ids=(_scoped(by, target),)) if target else None


def talk(
    stanza: Element, channel: Channel, author: User, at: datetime | None = None, **fields: object
) -> Event | None:
    """A new message, or the correction of one."""
    corrected = attribute(stanza, "correct:replace", "id")
    text = body(stanza)
    if not (text or corrected):
        return None
    own_id = stanza.get("id") or token_hex(8)
    id = _scoped(author.id, corrected or own_id)
    # A retraction may name a message by any of its ids. A moderator's names the one that the room gave it.
    given = [one.get("id", "") for one in stanza.iterfind("sid:*", NAMESPACES) if one.get("by") == channel.id]
    aliases = [
        *(_scoped(author.id, alias) for alias in (own_id, *attributes(stanza, "sid:origin-id", "id")[:1])),
        *(_scoped(by, alias) for alias in given[-1:] for by in (author.id, channel.id)),
    ]
    message = Message.model_validate(
        {
            "channel": channel,
            "id": id,
            "author": author,
            "text": text,
            "edit_ids": tuple(dict.fromkeys(alias for alias in aliases if alias != id)),
            # A correction does not say how old its message is, so it can only replace one that is stored.
            "edited" if corrected else "time": at or datetime.now(UTC),
            **fields,
        }
    )
    return Edited(channel=channel, message=message) if corrected else message


def _scoped(owner: str, id: str) -> str:
    """Clients choose their own ids. Mixed with the sender's, an id cannot name anyone else's message."""
    return blake2b(f"{owner}\0{id}".encode(), digest_size=10).hexdigest()


def without_highlights(text: str, nicks: Iterable[str]) -> str:
    """Clients notify whoever's nickname is in a message, so an invisible character goes inside each."""
    lowered = text.lower()
    for nick in nicks:
        if len(nick) > 1 and nick.lower() in lowered:
            start = rf"(?<!\w){re.escape(nick[0])}(?={re.escape(nick[1:])})"
            text = re.sub(start, rf"\g<0>{WORD_JOINER}", text, flags=re.IGNORECASE)
    return text


def message(to: str, text: str, *, group: bool, styled: bool = False) -> Element:
    stanza = Element(f"{{{CLIENT}}}message", to=to, type="groupchat" if group else "chat", id=token_hex(8))
    SubElement(stanza, f"{{{CLIENT}}}body").text = NOT_XML.sub("", printable(text))
    if not styled:
        SubElement(stanza, "{urn:xmpp:styling:0}unstyled")  # XEP-0393
    return stanza


def correcting(stanza: Element, message_id: str) -> Element:
    SubElement(stanza, f"{{{NAMESPACES['correct']}}}replace", id=message_id)
    return stanza


def presence(room: str = "", nick: str = "") -> Element:
    """Coming online, or entering a room."""
    stanza = Element(f"{{{CLIENT}}}presence")
    if room:
        stanza.set("to", f"{room}/{nick}")
        SubElement(stanza, f"{{{MUC}}}x")
    return stanza
