"""Lists as people type them: `tea, "salt, pepper", 1,000 eggs`."""

import re

QUOTED = re.compile(r'["“„]([^"“”]+)["“”](?![^\s,，、])')
ITEM = re.compile(rf"{QUOTED.pattern}|[^\s,，、](?:[^,，、\n]|(?<=\d),(?=\d{{3}}))*")


def read_list(text: str) -> list[str]:
    """Items with commas between them. One in quotation marks can hold commas, and so can a number."""
    return [item for match in ITEM.finditer(text) if (item := (match[1] or match[0]).strip())]
