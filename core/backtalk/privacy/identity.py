"""Moving all that a room holds of a person from a former id to their present one. It is safe to repeat."""

from contextlib import suppress

from backtalk.chain.record import Stored
from backtalk.chain.writing import Addition, StaleError
from backtalk.events import User
from backtalk.privacy.consent import OPTED_OUT, Consent
from backtalk.privacy.marks import Marks, mark_for
from backtalk.privacy.removal import REQUESTED, UNNEEDED, Remover
from backtalk.privacy.selection import Selection
from backtalk.redis import keys
from backtalk.redis.notes import Notes
from backtalk.redis.scanning import scan
from backtalk.rules.entry import RoomEntry


async def merge(entry: RoomEntry, former: str, user: User, remover: Remover) -> None:
    consent = Consent(entry.connection, entry.channel.platform)
    before, barred = await consent.barred_until([former, user.id])
    if before > barred:
        await consent.withdraw(user.id, before)
        await remover.directory.touch(*await consent.rooms(user.id))
    if before == OPTED_OUT:  # Or else the next merge would undo an opt-in.
        await consent.restore(former, remover.clock.time())
    await entry.read()
    if not entry.id:
        return
    await _move_rules(entry, former, user)
    await _note_for_plugins(entry, former, user)
    while await (theirs := Selection(author=former)).count(entry.chain):
        await entry.read()
        [barred] = await consent.admit([user.id], entry.id)
        with suppress(StaleError):  # They may have asked to be forgotten meanwhile.
            async for some in theirs.messages(entry.chain):
                for stored in some:
                    await _move_message(entry, stored, user, barred, remover)
            return


def former_ids(entry: RoomEntry) -> Notes:
    """A person's id -> the earlier ones under which plugins know them, and so must forget them too."""

    async def locate(_: bool) -> str:
        return keys.plugin_data(entry.id or "none")

    return Notes(entry.connection, locate, "former ids")


async def _note_for_plugins(entry: RoomEntry, former: str, user: User) -> None:
    notes = former_ids(entry)
    if former not in (known := await notes.get(user.id, [])):
        async for fields in scan(entry.connection, keys.plugin_data(entry.id)):
            if any(former.encode() in name + value for name, value in fields.items()):
                await notes.set(user.id, [*known, former])
                return


async def _move_rules(entry: RoomEntry, former: str, user: User) -> None:
    changes: dict[str, str | float | None] = {}
    if name := entry.rules.ignored.get(former):
        changes |= {f"ignore:{former}": None, f"ignore:{user.id}": name}
    marks = Marks(entry.rules)
    if (erased := marks.author_until(former)) > marks.author_until(user.id):
        changes |= mark_for(Selection(author=user.id), erased)
    if changes:
        await entry.amend(changes)


async def _move_message(
    entry: RoomEntry, stored: Stored, user: User, barred: float, remover: Remover
) -> None:
    record = stored.record._replace(author=user.id)
    if record.time / 1000 <= barred:  # They asked under the new id, before the two were known to be one.
        await remover.remove(entry.chain, REQUESTED, [stored])
    else:
        names = {user.id: user.name} if user.name else {}
        moved = Addition([record], entry.rules.revision, 2**32, names, record.id)
        await remover.remove(entry.chain, UNNEEDED, [stored], replacement=moved)
