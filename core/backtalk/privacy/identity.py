"""Moving all that a room holds of a person from a former id to their present one. It is safe to repeat."""

from contextlib import suppress
from math import inf

from backtalk.chain.record import Stored
from backtalk.chain.writing import FOREVER, Addition, StaleError
from backtalk.events import User
from backtalk.privacy.consent import OPTED_OUT, Consent, digest
from backtalk.privacy.marks import AUTHOR
from backtalk.privacy.scrubbing import Scrubber
from backtalk.privacy.selection import Selection
from backtalk.privacy.unlearning import unlearn
from backtalk.redis import keys
from backtalk.redis.notes import Notes
from backtalk.redis.scanning import scan
from backtalk.rules.directory import Directory
from backtalk.rules.rulebook import Rulebook


async def merge(
    book: Rulebook, former: str, user: User, now: float, directory: Directory, scrubber: Scrubber
) -> None:
    consent = Consent(book.connection, book.channel.platform)
    before, barred = await consent.barred_until([former, user.id])
    if before > barred:
        await consent.withdraw(user.id, before)
        await directory.touch(*await consent.rooms(user.id))
    if before == OPTED_OUT:  # Or else the next merge would undo an opt-in.
        await consent.restore(former, now)
    await book.read()
    if not book.id:
        return
    await _move_rules(book, former, user)
    await _note_for_plugins(book, former, user)
    while await (theirs := Selection(author=former)).count(book.chain):
        await book.read()
        [barred] = await consent.admit([user.id], book.id)
        with suppress(StaleError):  # They may have asked to be forgotten meanwhile.
            async for some in theirs.messages(book.chain):
                for stored in some:
                    await _move_message(book, stored, user, barred, scrubber)
            return


def former_ids(book: Rulebook) -> Notes:
    """A person's id -> the earlier ones under which plugins know them, and so must forget them too."""

    async def locate(_: bool) -> str:
        return keys.plugin_data(book.id or "none")

    return Notes(book.connection, locate, "former ids")


async def _note_for_plugins(book: Rulebook, former: str, user: User) -> None:
    notes = former_ids(book)
    if former not in (known := await notes.get(user.id, [])):
        async for entries in scan(book.connection, keys.plugin_data(book.id)):
            if any(former.encode() in name + value for name, value in entries.items()):
                await notes.set(user.id, [*known, former])
                return


async def _move_rules(book: Rulebook, former: str, user: User) -> None:
    changes: dict[str, str | None] = {}
    if name := book.rules.ignored.get(former):
        changes |= {f"ignore:{former}": None, f"ignore:{user.id}": name}
    erased, old, new = book.rules.groups[AUTHOR], digest(former).hex(), digest(user.id).hex()
    if float(erased.get(old, -inf)) > float(erased.get(new, -inf)):
        changes[f"{AUTHOR}:{new}"] = erased[old]
    if changes:
        await book.amend(changes)


async def _move_message(
    book: Rulebook, stored: Stored, user: User, barred: float, scrubber: Scrubber
) -> None:
    record = stored.record._replace(author=user.id)
    if record.time / 1000 <= barred:  # They asked under the new id, before the two were known to be one.
        await scrubber.soon()
        await unlearn(book.chain, [stored], mark=lambda _: FOREVER)
    else:
        names = {user.id: user.name} if user.name else {}
        await book.chain.write(Addition([record], book.rules.revision, 2**32, names, record.id), [stored])
