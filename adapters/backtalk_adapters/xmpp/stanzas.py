"""Reading the parts of stanzas, and writing new ones. Nothing here touches the network."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from secrets import token_hex
from urllib.parse import unquote
from xml.etree.ElementTree import Element, SubElement

from backtalk import Attachment, File
from backtalk.text.cleaning import printable

CLIENT = "jabber:client"
MUC = "http://jabber.org/protocol/muc"
DISCO = "http://jabber.org/protocol/disco#info"
OCCUPANT_ID = "urn:xmpp:occupant-id:0"  # XEP-0421
ARCHIVE = "urn:xmpp:mam:2"  # XEP-0313
STANZA_ID = "urn:xmpp:sid:0"  # XEP-0359
PAGING = "http://jabber.org/protocol/rsm"  # XEP-0059
UPLOAD = "urn:xmpp:http:upload:0"  # XEP-0363
NAMESPACES = {
    "": CLIENT,
    "user": f"{MUC}#user",
    "disco": DISCO,
    "items": "http://jabber.org/protocol/disco#items",
    "upload": UPLOAD,
    "occupant": OCCUPANT_ID,
    "archive": ARCHIVE,
    "error": "urn:ietf:params:xml:ns:xmpp-stanzas",
    "form": "jabber:x:data",  # XEP-0004
    "oob": "jabber:x:oob",  # XEP-0066
    "state": "http://jabber.org/protocol/chatstates",  # XEP-0085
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
    "file": "urn:xmpp:file:metadata:0",  # XEP-0446
    "share": "urn:xmpp:sfs:0",  # XEP-0447
    "source": "http://jabber.org/protocol/url-data",
    "reply": "urn:xmpp:reply:0",  # XEP-0461
}
NOT_TALK = ("spoiler:spoiler", "eme:encryption", "omemo:encrypted", "reactions:reactions")
"""With one of these, the body is hidden, or only a stand-in for older clients."""
MOST_ATTACHMENTS = 50
SIZE = re.compile("[0-9]{1,18}")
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
    """The sender's visible words, without the quotations and files' addresses meant for older clients."""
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
    if addresses := _file_addresses(stanza):
        for address in addresses:
            text = text.replace(address, "")
        text = text.strip() or stanza.findtext("oob:x/oob:desc", "", NAMESPACES)
    return text.removeprefix("/me ").replace(WORD_JOINER, "")


def attachments(stanza: Element) -> tuple[Attachment, ...]:
    """Newer clients describe each file (XEP-0447), and all give its address (XEP-0066)."""
    if any(find(stanza, path) is not None for path in NOT_TALK):
        return ()
    described = []
    for file in stanza.findall("share:file-sharing/file:file", NAMESPACES)[:MOST_ATTACHMENTS]:
        name, type, size = (
            file.findtext(f"file:{tag}", "", NAMESPACES) for tag in ("name", "media-type", "size")
        )
        described.append(Attachment(name=name, type=type, size=int(size) if SIZE.fullmatch(size) else None))
    names = (unquote(re.split("[?#]", address)[0].rpartition("/")[2]) for address in _file_addresses(stanza))
    return tuple(described or (Attachment(name=name, type=File(name, b"").type) for name in names))


def _file_addresses(stanza: Element) -> list[str]:
    given = [(one.text or "").strip() for one in stanza.iterfind("oob:x/oob:url", NAMESPACES)]
    given += attributes(stanza, "share:file-sharing/share:sources/source:url-data", "target")
    return list(dict.fromkeys(filter(None, given)))[:MOST_ATTACHMENTS]


def retracted_id(stanza: Element) -> str:
    if find(stanza, "fasten:apply-to//retract0:retract") is not None:
        return attribute(stanza, "retract:retract", "id") or attribute(stanza, "fasten:apply-to", "id")
    return attribute(stanza, "retract:retract", "id")


def reacted_id(stanza: Element) -> str:
    return attribute(stanza, "reactions:reactions", "id")


def is_change(stanza: Element) -> bool:
    """Whether it corrects, retracts or reacts to an earlier message."""
    return bool(retracted_id(stanza) or reacted_id(stanza) or attribute(stanza, "correct:replace", "id"))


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


def writable(text: str) -> str:
    """Text without what XML cannot hold."""
    return NOT_XML.sub("", printable(text))


def message(to: str, text: str, *, group: bool, styled: bool = False) -> Element:
    stanza = _envelope(to, group)
    # Clients show a body that begins with /me as the sender's own deed.
    SubElement(stanza, f"{{{CLIENT}}}body").text = re.sub("^(?=/me )", WORD_JOINER, writable(text))
    if not styled:
        SubElement(stanza, "{urn:xmpp:styling:0}unstyled")  # XEP-0393
    return stanza


def hide(stanza: Element, hint: str) -> None:
    """Make a message a spoiler."""
    _add(stanza, "spoiler:spoiler").text = writable(hint)


def file(room: str, address: str) -> Element:
    """Clients show a file inline if the body is nothing but its address."""
    stanza = message(room, address, group=True)
    _add(_add(stanza, "oob:x"), "oob:url").text = address
    return stanza


def chat_state(to: str, *, typing: bool, group: bool) -> Element:
    stanza = _envelope(to, group)
    _add(stanza, "state:composing" if typing else "state:active")
    _add(stanza, "hints:no-store")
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
        _add(listed, "reactions:reaction").text = writable(emoji)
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
