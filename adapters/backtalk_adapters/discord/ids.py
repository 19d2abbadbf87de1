"""Discord's ids, and the keys and links that are made of them."""

from backtalk.events import Channel


def snowflake(text: str) -> int | None:
    """Keys and ids can come from a person or an archive, and so be anything."""
    return int(text) if text.isascii() and text.isdigit() and len(text) < 20 and int(text) < 2**63 else None


def key_of(channel_id: int) -> str:
    return f"discord:{channel_id}"


def shard_of(server: int, shard_count: int | None) -> int:
    return (server >> 22) % (shard_count or 1)


def link(*path: int | str) -> str:
    """The address of a server's channel, or of a message in it."""
    return "/".join(["https://discord.com/channels", *map(str, path)])


def message_link(channel: Channel, message_id: str) -> str:
    """An import can bring in messages that never were on Discord. None is older than its channel."""
    server = "@me" if channel.direct else snowflake(channel.server)
    channel_id, message = snowflake(channel.thread or channel.id), snowflake(message_id)
    return (
        link(server, channel_id, message)
        if server and channel_id and message and message >= channel_id
        else ""
    )
