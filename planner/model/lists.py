"""Lists as people type them."""

import re

RANGE_SIGNS = ("<", ">", "=", "!", "~")

# Nothing in brackets separates, and neither does the comma of "Advanced Micro Devices, Inc.", or a caption's space.
_SEPARATOR = re.compile(r"(?:[;,](?! Inc\b)|(?<!:) (?=gfx))(?![^(\[]*[)\]])", re.IGNORECASE)


def split(text: str) -> list[str]:
    """`gfx942;gfx1100` and `3.11, 3.12` are lists. A range keeps its commas, and a product name its spaces."""
    if text.strip().startswith(RANGE_SIGNS):
        return [text]
    return [part for part in _SEPARATOR.split(" ".join(text.split())) if part.strip()] or [text]
