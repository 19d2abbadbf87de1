"""The version of the stored format, which keeps a release away from data that it would misread."""

from redis.exceptions import RedisError

from backtalk.errors import BacktalkError
from backtalk.redis import keys
from backtalk.redis.connection import Connection

FORMAT_VERSION = 2
READABLE = range(1, FORMAT_VERSION + 1)
"""Each format so far only adds to the last, so opening older data changes nothing but the number."""


async def check_format(connection: Connection) -> None:
    try:
        await connection.call("EVAL", "#!lua flags=no-writes\nreturn 1", 0)  # Nothing works without scripts.
        version = await connection.call("GET", keys.FORMAT)
        if version not in (None, *(b"%d" % number for number in READABLE)):
            raise BacktalkError(
                f"The data in {connection.name} has format {version.decode(errors='replace')}, which is "
                f"newer than this release's format {FORMAT_VERSION}: upgrade Backtalk."
            )
        if version != b"%d" % FORMAT_VERSION:
            await connection.force("SET", keys.FORMAT, FORMAT_VERSION)
    except RedisError as refusal:
        raise BacktalkError(
            f"Backtalk needs Redis 7 or Valkey, but {connection.name} said: {refusal}"
        ) from None
