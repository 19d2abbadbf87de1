"""Which files of a folder or zip may be history, going by how each kind of export lays its files out."""

import re
from pathlib import PurePosixPath

_SLACK_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}\.json")
_TWEETS = re.compile(r"tweets?(-part[0-9]+)?\.js")
_DISCORD_MESSAGES = ("messages.json", "messages.csv")
_TELEGRAM_MEDIA = (
    "chats",
    "contacts",
    "files",
    "lists",
    "photos",
    "stickers",
    "video_files",
    "voice_messages",
)
_MEDIA_BESIDE = {
    "export.json": ("audio", "files", "images", "videos"),
    "export_results.html": _TELEGRAM_MEDIA,
    "messages.html": _TELEGRAM_MEDIA,
    "outbox.json": ("media_attachments",),
    "result.json": _TELEGRAM_MEDIA,
}


def history_among(names: list[PurePosixPath]) -> list[PurePosixPath]:
    """Leave out hidden files, folders of attachments, and all of an account's export but its messages."""
    present = set(names)
    exports = {name: top for name in names if (top := _top_of_export(name, present))}
    closed = set(exports.values())
    closed |= {name.parent / media for name in names for media in _MEDIA_BESIDE.get(name.name, ())}

    def wanted(name: PurePosixPath) -> bool:
        if any(part.startswith(".") or part.endswith("_Files") for part in name.parts):
            return False
        return name in exports or closed.isdisjoint(name.parents)

    return sorted(filter(wanted, names), key=_reading_order)


def _top_of_export(name: PurePosixPath, present: set[PurePosixPath]) -> PurePosixPath | None:
    """The folder of the account's or workspace's export whose messages are in this file."""
    folder, above = name.parent, name.parent.parent
    if _TWEETS.fullmatch(name.name):
        return above if folder.name == "data" else folder if folder / "account.js" in present else None
    if name.name == "tweets.csv" and folder / "data/js/user_details.js" in present:
        return folder
    if name.name == "outbox.json" and folder / "actor.json" in present:
        return folder
    if _SLACK_DAY.fullmatch(name.name) and above / "channels.json" in present:
        return above
    if name.name in _DISCORD_MESSAGES and folder / "channel.json" in present:
        return above.parent
    return None


def _reading_order(name: PurePosixPath) -> list[str]:
    """`x.json`, `x [part 2].json`, `x [part 10].json`."""
    return [re.sub("[0-9]+", lambda number: number[0].zfill(20), f"{name.parent}/{name.stem}"), name.suffix]
