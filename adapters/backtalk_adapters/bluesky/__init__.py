"""Bluesky's public feed, read from Jetstream and the AppView."""

from backtalk_adapters.bluesky.adapter import BlueskyAdapter

__all__ = ["BlueskyAdapter"]
