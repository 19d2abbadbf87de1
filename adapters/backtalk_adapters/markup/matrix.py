"""The content of a Matrix message as plain text. Any sender can put anything in it, so nothing is assumed."""

import re
from collections.abc import Mapping
from typing import Any

import regex

from backtalk_adapters.markup.matrix_html import Plain, from_html

Content = Mapping[str, Any]

AUTOMATED = "org.matrix.msc1767.automated"
"""Marks what a bot posts, where that cannot be a notice (MSC3955)."""
_PROFILES = ("m.per_message_profile", "com.beeper.per_message_profile")

_REPLY_FALLBACK = re.compile(r"> (?:\* )?<@[^\n]*\n(?:>[^\n]*\n)*+\n?")
# Element puts one after a thumbs-up, for instance. Other clients and platforms do not.
_NEEDLESS_SELECTOR = regex.compile(r"(?<=\p{Emoji_Presentation})\uFE0F")


def plain_text(content: Content) -> Plain:
    """What a message says, without the quotation that older clients put before a reply."""
    formatted = _string(content, "formatted_body")
    if formatted and content.get("format") == "org.matrix.custom.html":
        return from_html(formatted)
    body = _string(content, "body")
    if _string(content, "m.relates_to", "m.in_reply_to", "event_id") and (
        fallback := _REPLY_FALLBACK.match(body)
    ):
        body = body[fallback.end() :]
    return Plain(body)


def is_automated(content: Content) -> bool:
    """Whether a bot wrote it, or a relay passed it on for someone who has no id by which to opt out."""
    is_relayed = any(content.get(profile) for profile in _PROFILES)
    return is_relayed or content.get("msgtype") == "m.notice" or content.get(AUTOMATED) is True


def notified(content: Content) -> list[str]:
    """The ids in `m.mentions`. A reply lists the person replied to, who need not be named in the text."""
    ids = _nested(content, "m.mentions", "user_ids")
    return [user for user in ids if isinstance(user, str)] if isinstance(ids, list) else []


def replied_to(content: Content) -> str:
    """The id of the event that a message answers, if any. A thread's fallback reply is not an answer."""
    if _nested(content, "m.relates_to", "is_falling_back") is True:
        return ""
    return _string(content, "m.relates_to", "m.in_reply_to", "event_id")


def reaction(content: Content) -> str:
    """The emoji of a reaction, or `:name:` for a custom one."""
    key = _string(content, "m.relates_to", "key")
    if not key.startswith("mxc://"):
        return _NEEDLESS_SELECTOR.sub("", key)
    name = _string(content, "shortcode") or _string(content, "com.beeper.reaction.shortcode")
    return f":{name.strip(':') or 'emoji'}:"


def related(content: Content, relation: str) -> str:
    """The event that a message has a relation to, such as `m.replace` or `m.thread`, if any."""
    if _string(content, "m.relates_to", "rel_type") != relation:
        return ""
    return _string(content, "m.relates_to", "event_id")


def _nested(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def _string(content: Content, *keys: str) -> str:
    value = _nested(content, *keys)
    return value if isinstance(value, str) else ""
