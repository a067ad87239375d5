"""Where a number starts and ends in a text, so that 5 is not found in -5, 1/5 or 5,000."""

import unicodedata

import regex

_NUMBER = regex.compile(
    r"""
    (?: (?<![\p{Latin}\p{Cyrillic}\p{Greek}\d)\]%-]) - \p{Sc}? )?  # a sign, not the hyphen of 3-5 or COVID-19
    (?: \d{1,3} (?:[ ']\d{3})+ (?!\d) | \d+ (?:,\d\d)* (?:,\d{3})+ (?!\d) | \d+ | (?<![\w.]) (?=\.\d) )
    (?: (?<!\d,\d+) , \d++ (?!,\d) )?  # a decimal comma, not one of the list 4,5,6
    (?: (?:[./:\u066b\u066c] | [eE^][-+]? | [ ]\d+/) \d+ | [⁰¹²³⁴-⁹]+ )*
    """,
    regex.VERBOSE,
)
_PLAIN = regex.compile(r"(-?\p{Sc}?)(0|[1-9]\d*|[1-9]\d{0,2}(?:,\d{3})+)(?:\.(\d+))?(%?)")
_SMALL_FRACTION = regex.compile(r"(\d?)([¼-¾⅐-⅞])")


def as_typed(text: str) -> str:
    """With fractions and minus signs as a keyboard writes them."""
    text = _SMALL_FRACTION.sub(lambda m: (f"{m[1]} " if m[1] else "") + unicodedata.normalize("NFKC", m[2]), text)
    text = regex.sub(r"\\[dt]?frac\{(\d+)\}\{(\d+)\}", r"\1/\2", text).replace("\u2044", "/").replace("{,}", ",")
    return regex.sub(r"[\u2013\u2212\uff0d](?=\p{Sc}?\.?\d)", "-", text)


def inner_places(text: str) -> set[int]:
    """The places where a match would cut a number in two."""
    return {place for number in _NUMBER.finditer(text) for place in range(number.start() + 1, number.end())}


def spellings(phrase: str) -> str | None:
    """If the phrase is one plain number, a pattern for it with or without thousands separators and closing zeros."""
    if not (parts := _PLAIN.fullmatch(phrase)):
        return None
    sign, whole, fraction, unit = parts.groups("")
    grouped = regex.sub(r"\B(?=(\d{3})+$)", "[, ']?", whole.replace(",", ""))
    # Three zeros after a point are a thousand in much of the world.
    zeros = rf"(?:\.00?|\.{fraction or 0})?"
    decimals = rf"\.{fraction}0*" if fraction.strip("0") else zeros
    if whole == "0" and decimals != zeros:  # 0.5 is also written .5
        grouped += "?"
    return f"{regex.escape(sign)}{grouped}{decimals}{unit}"
