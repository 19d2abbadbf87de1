"""The options that several subcommands take."""

from typing import Annotated

from typer import Option

CHANNEL = Option(metavar="KEY", help="discord:ID, matrix:ROOM, xmpp:ROOM, or the name of a console channel.")
Channel = Annotated[str, CHANNEL]
AnyChannel = Annotated[str | None, CHANNEL]
Author = Annotated[str | None, Option("--user", metavar="ID", help="Only this person's messages.")]
Everywhere = Annotated[bool, Option("--all", help="With --user: that person, in every channel.")]
