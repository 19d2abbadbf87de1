"""Answering one slash command or button, within Discord's deadlines."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import discord

DEFER_AFTER = 1.5
"""Discord gives up on an interaction that has had no response in 3 seconds."""
LONGEST_THINKING = 600


class Exchange:
    def __init__(self, interaction: discord.Interaction, *, private: bool) -> None:
        """`private` is how the answer is expected to be shown."""
        self.interaction = interaction
        self._private = private
        self._thinking = False
        self._answered = asyncio.Event()
        self._turn = asyncio.Lock()

    async def keep_open(self, finished: Callable[[], Awaitable[None]]) -> None:
        """Show that the bot is thinking if the answer is slow, and stop if the work ends without one.

        The press of a button needs no answer, so it is only acknowledged.
        """
        with suppress(TimeoutError):
            await asyncio.wait_for(self._answered.wait(), DEFER_AFTER)
        async with self._turn:
            if self.interaction.response.is_done():
                return
            if self.interaction.type is discord.InteractionType.component:
                await self.interaction.response.defer()
                return
            await self.interaction.response.defer(ephemeral=self._private, thinking=True)
            self._thinking = True
        with suppress(TimeoutError):
            await asyncio.wait_for(finished(), LONGEST_THINKING)
        async with self._turn:
            if self._thinking:
                await self.interaction.edit_original_response(content="…")
                await self.interaction.delete_original_response()
                self._thinking = False

    async def send(self, content: str, *, private: bool, **extras: Any) -> int:
        """Post a message in answer, and return its id. The first takes the place of "thinking"."""
        interaction = self.interaction
        async with self._turn:
            if not interaction.response.is_done():
                response = await interaction.response.send_message(content, ephemeral=private, **extras)
                self._answered.set()
                assert response.message_id
                return response.message_id
            if not self._thinking:
                return (await interaction.followup.send(content, ephemeral=private, wait=True, **extras)).id
            # An edit keeps the audience, notifies nobody, and cannot turn off the previews of links.
            if private == self._private and "allowed_mentions" not in extras and "://" not in content:
                message: discord.Message = await interaction.edit_original_response(
                    content=content, view=extras.get("view"), attachments=extras.get("files", ())
                )
                self._thinking = False
            else:
                await interaction.edit_original_response(content="…")
                message = await interaction.followup.send(content, ephemeral=private, wait=True, **extras)
                self._thinking = False
                await interaction.delete_original_response()
            return message.id
