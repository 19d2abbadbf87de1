"""Reading the parts of stanzas, and writing new ones. Nothing here touches the network."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from secrets import token_hex
from xml.etree.ElementTree import Element, SubElement

from backtalk.text.cleaning import printable

CLIENT = "jabber:client"
MUC = "http://jabber.org/protocol/muc"
DISCO = "http://jabber.org/protocol/disco#info"
OCCUPANT_ID = "urn:xmpp:occupant-id:0"  # XEP-0421
ARCHIVE = "urn:xmpp:mam:2"  # XEP-0313
STANZA_ID = "urn:xmpp:sid:0"  # XEP-0359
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
    "hints": "urn:xmpp:hints",  # XEP-0334
    "sid": STANZA_ID,
    "eme": "urn:xmpp:eme:0",  # XEP-0380
    "spoiler": "urn:xmpp:spoiler:0",  # XEP-0382
    "omemo": "eu.siacs.conversations.axolotl",  # XEP-0384
    "fasten": "urn:xmpp:fasten:0",  # XEP-0422
    "retract": "urn:xmpp:message-retract:1",  # XEP-0424
    "retract0": "urn:xmpp:message-retract:0",
    "fallback": "urn:xmpp:fallback:0",  # XEP-0428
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


def id_given_by(address: str, stanza: Element) -> str:
    """The id under which a room or an account has archived a message (XEP-0359)."""
    given = stanza.iterfind("sid:stanza-id", NAMESPACES)
    return "".join([one.get("id", "") for one in given if one.get("by") == address][-1:])


def error_condition(stanza: Element) -> str:
    condition = find(stanza, "error/error:*")
    return "undefined-condition" if condition is None else condition.tag.rpartition("}")[2]


def delayed_since(stanza: Element, within: str = "") -> datetime:
    return datetime.fromisoformat(attribute(stanza, f"{within}delay:delay", "stamp")).astimezone(UTC)


def is_delayed(stanza: Element) -> bool:
    return find(stanza, "delay:delay") is not None


def is_subject(stanza: Element) -> bool:
    return find(stanza, "subject") is not None and find(stanza, "body") is None


def body(stanza: Element) -> str:
    """The sender's visible words, without the quotation that a reply carries for older clients."""
    if any(find(stanza, path) is not None for path in NOT_TALK):
        return ""
    text = stanza.findtext("body", "", NAMESPACES)
    quoted = find(stanza, f"fallback:fallback[@for='{NAMESPACES['reply']}']/fallback:body")
    if quoted is not None:
        try:
            start, end = int(quoted.get("start", 0)), int(quoted.get("end", len(text)))
        except ValueError:
            return ""
        text = text[:start] + text[max(start, end) :]
    return text.removeprefix("/me ").replace(WORD_JOINER, "")


def retracted_id(stanza: Element) -> str:
    if find(stanza, "fasten:apply-to//retract0:retract") is not None:
        return attribute(stanza, "retract:retract", "id") or attribute(stanza, "fasten:apply-to", "id")
    return attribute(stanza, "retract:retract", "id")


def is_change(stanza: Element) -> bool:
    """Whether it corrects or retracts an earlier message."""
    return bool(retracted_id(stanza) or attribute(stanza, "correct:replace", "id"))


def emojis(stanza: Element) -> list[str]:
    found = stanza.iterfind("reactions:reactions/reactions:reaction", NAMESPACES)
    return list(dict.fromkeys(filter(None, ((one.text or "").strip() for one in found))))


def without_highlights(text: str, nicks: Iterable[str]) -> str:
    """Clients notify whoever's nickname is in a message, so an invisible character goes inside each."""
    lowered = text.lower()
    for nick in nicks:
        if len(nick) > 1 and nick.lower() in lowered:
            start = rf"(?<!\w){re.escape(nick[0])}(?={re.escape(nick[1:])})"
            text = re.sub(start, rf"\g<0>{WORD_JOINER}", text, flags=re.IGNORECASE)
    return text


def message(to: str, text: str, *, group: bool, styled: bool = False) -> Element:
    stanza = _envelope(to, group)
    SubElement(stanza, f"{{{CLIENT}}}body").text = NOT_XML.sub("", printable(text))
    if not styled:
        SubElement(stanza, "{urn:xmpp:styling:0}unstyled")  # XEP-0393
    return stanza


def correcting(stanza: Element, message_id: str) -> Element:
    _add(stanza, "correct:replace", id=message_id)
    return stanza


def retraction(to: str, message_id: str, *, group: bool) -> Element:
    stanza = message(to, "I have retracted a message, but your client cannot show that.", group=group)
    _add(stanza, "retract:retract", id=message_id)
    _add(stanza, "fallback:fallback").set("for", NAMESPACES["retract"])
    return stanza


def reactions(to: str, message_id: str, emojis: Iterable[str], *, group: bool) -> Element:
    """All of the sender's reactions to a message. They replace the earlier ones."""
    stanza = _envelope(to, group)
    listed = _add(stanza, "reactions:reactions", id=message_id)
    for emoji in emojis:
        _add(listed, "reactions:reaction").text = NOT_XML.sub("", printable(emoji))
    _add(stanza, "hints:store")
    return stanza


def _envelope(to: str, group: bool) -> Element:
    return Element(f"{{{CLIENT}}}message", to=to, type="groupchat" if group else "chat", id=token_hex(8))


def _add(parent: Element, name: str, **values: str) -> Element:
    prefix, tag = name.split(":")
    return SubElement(parent, f"{{{NAMESPACES[prefix]}}}{tag}", values)


def presence(room: str = "", nick: str = "") -> Element:
    """Coming online, or entering a room."""
    stanza = Element(f"{{{CLIENT}}}presence")
    if room:
        stanza.set("to", f"{room}/{nick}")
        SubElement(stanza, f"{{{MUC}}}x")
    return stanza
