"""The emoji with which people pick a numbered choice."""


def is_keycap(emoji: str) -> bool:
    return emoji.endswith(("\N{COMBINING ENCLOSING KEYCAP}", "\N{KEYCAP TEN}"))
