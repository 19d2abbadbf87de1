"""Discord, through discord.py."""

from backtalk_adapters.discord.adapter import DiscordAdapter

__all__ = ["DiscordAdapter"]
