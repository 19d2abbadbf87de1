"""From a walk to text that is fit to post."""

from backtalk.chain.excerpt import Excerpt, Trail
from backtalk.text import marks


def postable(excerpt: Excerpt, trail: Trail, *, prefix: str, links: bool) -> str:
    """The sentence as it may be posted, or "" if none of it may be."""
    return marks.disarmed(marks.balanced(excerpt.spell(trail)), prefix)
