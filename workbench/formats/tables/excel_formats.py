"""Writes a number or a time as its Excel format shows it."""

import datetime
import re
from decimal import Decimal

_SIGNS = r"""(?:"[^"]*"|\\.|[_*].|\[\$[^\]]*\]|[-+() $€£¥])*"""
_DECIMAL = re.compile(rf"({_SIGNS})(?=[#0])([#,]*)(0*)(?<!,)(?:\.(0*)(#*))?( ?%)?({_SIGNS})")
_COLOUR = re.compile(r"(?i)\[(black|blue|cyan|green|magenta|red|white|yellow|color ?\d+)\]")


def number_text(number: float, number_format: str) -> str:
    """As in 007, 1.10, 15%, $1,200 and 02134-0001. Under any other format it is the plain value."""
    first, *others = _COLOUR.sub("", number_format).split(";")
    is_whole = isinstance(number, int) or (number.is_integer() and abs(number) < 2**53)
    if first.startswith("[<=9999999]") and others:  # Excel's own phone format
        first = first.partition("]")[2] if number < 1e7 else others[0]
    has_own_section = len(others) > (number == 0) and number <= 0
    if not has_own_section and (parts := _DECIMAL.fullmatch(first)):
        return _decimal(number, *parts.groups(""))
    if not has_own_section and is_whole and number >= 0 and re.fullmatch(r"[-() #0\\]*[#0]", first):
        return _masked(str(int(number)), first.replace("\\", ""))
    if is_whole:
        return str(int(number))
    return f"{Decimal(f'{number:.15g}'):f}" if 1e-10 < abs(number) < 1e15 else f"{number:.15g}"


def _shown(signs: str) -> str:
    parts = re.findall(r'"([^"]*)"|\[\$([^-\]]*)[^\]]*\]|[_*].|\\?(.)', signs)
    return "".join(map("".join, parts))


def _decimal(number: float, *parts: str) -> str:
    before, grouping, whole, fraction, optional, percent, after = parts
    places = len(fraction + optional)
    width = len(whole) + (places + 1 if places else 0)
    shown = abs(number) * (100 if percent else 1)
    shown *= 1 if shown >= 1e12 else 1 + 1e-14  # Excel rounds a half up
    digits = f"{shown:0{width}{',' if ',' in grouping else ''}.{places}f}"
    digits = re.sub(rf"0{{0,{len(optional)}}}$", "", digits, count=1).rstrip(".")
    return f"{'-' if number < 0 else ''}{_shown(before)}{digits}{percent}{_shown(after)}".strip()


def _masked(digits: str, mask: str) -> str:
    """The digits fill the mask's places from the right."""
    left, shown = list(digits), []
    for sign in reversed(mask):
        shown.append(sign if sign not in "#0" else left.pop() if left else sign.strip("#"))
    return "".join([*left, *reversed(shown)])


def time_text(value: datetime.time | datetime.timedelta, number_format: str) -> str:
    """Excel turns a typed 14:30 into a time, which would otherwise come back as 14:30:00."""
    form = re.sub(r'\[\$[^\]]*\]|["\\]', "", number_format.partition(";")[0]).lower()
    if not re.fullmatch(r"[\[\]hms:]+( ?am/pm)?", form):
        return str(value)
    if isinstance(value, datetime.time):
        value = datetime.timedelta(hours=value.hour, minutes=value.minute, seconds=value.second)
    total = round(value.total_seconds())
    elapsed = {"h": total // 3600, "m": total // 60, "s": total}
    hour = elapsed["h"] % 24
    clock = {"h": (hour % 12 or 12) if "am/pm" in form else hour, "m": elapsed["m"] % 60, "s": total % 60}

    def part(match: re.Match[str]) -> str:
        if match[0] == "am/pm":
            return "AM" if hour < 12 else "PM"
        return str((elapsed if match[1] else clock)[match[2][0]]).zfill(len(match[2]))

    return re.sub(r"am/pm|(\[)?(h+|m+|s+)\]?", part, form)
