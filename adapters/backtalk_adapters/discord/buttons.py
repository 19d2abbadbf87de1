"""A reply's choices as buttons, and a press of one as an event."""

import re
from typing import Any, cast

import discord

from backtalk.adapter import Reply
from backtalk.events import Pressed
from backtalk_adapters.discord.translation import place_of, user_of

# A button's id holds all that a press needs, so that it outlives the process.
_ID = re.compile(r"choice:([1-9]|10)")


def view(reply: Reply) -> discord.ui.View | None:
    if not reply.choices:
        return None
    style = discord.ButtonStyle.danger if reply.confirm else discord.ButtonStyle.secondary
    buttons = discord.ui.View()
    for number, label in enumerate(reply.choices, 1):
        buttons.add_item(discord.ui.Button(label=label, style=style, custom_id=f"choice:{number}"))
    buttons.stop()  # A press arrives as any interaction does, so discord.py need not keep the view.
    return buttons


def press(interaction: discord.Interaction) -> Pressed | None:
    """None is for a button that this bot did not make."""
    button = _ID.fullmatch(cast(dict[str, Any], interaction.data)["custom_id"])
    if not (button and interaction.message):
        return None
    return Pressed(
        channel=place_of(interaction),
        id=str(interaction.id),
        message_id=str(interaction.message.id),
        author=user_of(interaction.user),
        time=interaction.created_at,
        number=int(button[1]),
    )
