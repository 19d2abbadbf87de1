"""What a room's rules become when its channel joins, leaves or changes its server."""

from dataclasses import replace

from backtalk.rules.rules import Fields, Rules

LIMITS = ("keep", "expire")


def carried_over(left: Fields, own: Fields) -> dict[str, str]:
    """The rules of the server that a room leaves, apart from those that it has a value of its own for."""
    return {field.decode(): value.decode() for field, value in left.items() if field not in own}


def pinned_limits(before: Rules, joined: Fields) -> dict[str, str]:
    """A room's `keep` and `expire`, where those of the server that it joins would erase more."""
    settings, pinned = before.settings, {}
    for name in LIMITS:
        if value := joined.get(f"set:{name}".encode()):
            inherited = replace(settings, server={**settings.server, name: value.decode()})
            if inherited.keeps_less_than(settings):
                pinned[f"set:{name}"] = settings.shown(name)
    return pinned
