"""Formatted text: `source` puts it together, `tree` parses it, and `rendering` writes it out."""

from backtalk.markdown.rendering import Renderer
from backtalk.markdown.source import Markdown

__all__ = ["Markdown", "Renderer"]
