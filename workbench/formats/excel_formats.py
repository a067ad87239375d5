"""Writes a number or a time as its Excel format shows it."""

import datetime
import re


def number_text(number: float, number_format: str) -> str:
    """Keeps the zeros and signs that a format shows, as in 007, 1.10, 15%, $1,200 and 02134-0001."""
    signs = re.sub(r'\[\$([^-\]]*)[^\]]*\]|\[[^\]]*\]|[_*].|["\\]', lambda match: match[1] or "", number_format)
    is_whole = isinstance(number, int) or (number.is_integer() and abs(number) < 2**53)
    signs, *others = signs.split(";")
    if parts := re.fullmatch(r"(?=.*[#0])([^#0?]*)([#,]*)(0*)(?:\.(0*)(#*))?([^#0?]*)", signs):
        return _decimal(number, *parts.groups(""))
    if is_whole and number >= 0 and re.fullmatch(r"[-() #0]*[#0]", signs):
        # Excel's own phone format has a second mask, for longer numbers.
        return _masked(str(int(number)), others[0] if others and "[<" in number_format and number >= 1e7 else signs)
    return str(int(number)) if is_whole else f"{number:.15g}"


def _decimal(number: float, before: str, grouping: str, whole: str, fraction: str, optional: str, after: str) -> str:
    places = len(fraction + optional)
    width = len(whole) + (places + 1 if places else 0)
    shown = abs(number) * (100 if "%" in after else 1)
    shown *= 1 if shown >= 1e12 else 1 + 1e-14  # Excel rounds a half up
    digits = f"{shown:0{width}{',' if ',' in grouping else ''}.{places}f}"
    digits = re.sub(rf"0{{0,{len(optional)}}}$", "", digits, count=1).rstrip(".")
    return f"{'-' if number < 0 else ''}{before}{digits}{after}".strip()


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
