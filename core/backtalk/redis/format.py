"""The version of the stored format, which keeps a release away from data that it would misread."""

from redis.exceptions import RedisError

from backtalk.errors import BacktalkError
from backtalk.redis import keys
from backtalk.redis.connection import Connection

FORMAT_VERSION = 3
READABLE = range(1, FORMAT_VERSION + 1)


async def stored_format(connection: Connection) -> int:
    """The format of a store's data, or 0 for a new store. It raises if this release cannot use the store."""
    try:
        await connection.call("EVAL", "#!lua flags=no-writes\nreturn 1", 0)  # Nothing works without scripts.
        version = await connection.call("GET", keys.FORMAT)
    except RedisError as refusal:
        raise BacktalkError(
            f"Backtalk needs Redis 7 or Valkey, but {connection.name} said: {refusal}"
        ) from None
    if version not in (None, *(b"%d" % number for number in READABLE)):
        raise BacktalkError(
            f"The data in {connection.name} has format {version.decode(errors='replace')}, which is "
            f"newer than this release's format {FORMAT_VERSION}: upgrade Backtalk."
        )
    return int(version or 0)
