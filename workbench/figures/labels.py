"""The words for an input or a result, in figures and tables. Importing this loads no Matplotlib."""

import re

_ACRONYM = re.compile(r"\b[b-df-hj-np-tv-xz]{3,}\b")  # a word without a vowel, such as ttl
_LABEL_WIDTH = 32  # characters that fit beside a small panel


def axis_label(label: str, unit: str = "") -> str:
    """An input's name or a measure's label, with its unit."""
    words = _ACRONYM.sub(lambda word: word[0].upper(), label.replace("_", " "))
    return with_unit(words[:1].upper() + words[1:], unit)


def with_unit(words: str, unit: str) -> str:
    if not unit or unit.lower() in re.split(r"[\s()]", words.lower()):  # it would repeat a word
        return words
    gap = "\n" if len(words + unit) > _LABEL_WIDTH else " "
    return f"{words}{gap}({unit})"
