"""XMPP group chat, on slixmpp."""

from backtalk_adapters.xmpp.adapter import XmppAdapter

__all__ = ["XmppAdapter"]
