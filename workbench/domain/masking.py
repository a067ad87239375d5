"""Takes emails, phone numbers and card numbers out of a conversation, so that it can be committed."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from phonenumbers import Leniency, PhoneNumberMatcher, is_valid_number, parse
from stdnum import luhn

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # in these scripts no space parts an address from the sentence
_LETTER = rf"[^\W{_UNSPACED}]"
_EMAIL = re.compile(rf"{_LETTER}(?:{_LETTER}|[.%+'-]){{0,63}}(?:@|%40)(?:(?:{_LETTER}|-){{1,63}}\.)+[A-Za-z]{{2,}}")
_DASH = r"\s?[.\u2010-\u2015-]\s?"
_CARD = re.compile(
    rf"""(?<!\d)(?<!\d\.)(?: \d{{13,19}} | (?<!\d-)\d{{4}}(?:\s{{1,3}}\d{{4}}){{3,}} | \d{{4}}(?:{_DASH}\d{{4}}){{3,}}
    | \d{{4}}[\s.-]\d{{6}}[\s.-]\d{{4,5}} )(?!\d)""",
    re.VERBOSE,
)
_YEAR, _DAY = r"(?:19|20)\d\d", r"\d\d?[./-]\d\d?"
# No phone number reaches into one of these: a date, a time, an amount, a stand-in, or the next of a list.
_NO_PHONE = re.compile(
    rf"(?<![\d+.-])(?:{_YEAR}[./-]{_DAY}|{_DAY}[./-]{_YEAR}|{_YEAR} ?- ?{_YEAR}|\d\d?:\d\d|\d+\.\d\d)(?![.-]?\d)"
    r"|\[(?:email|phone|card)-\d+]|[,;#]"
)
_SAYS_PHONE = re.compile(r"(?i)phone|mobile|whatsapp|\b(?:tel|cell|fax|call|text|sms|ring|reach)(?![a-z])")
_ANY_LENGTH = "DE"  # its numbers have nearly every length, so the search finds those of other countries too
_WRITTEN_BARE = ("US", "IN", "CN")  # whose numbers are often only digits, with no 0 in front
_NEAR = 30  # characters


class Masker:
    """The same value gets the same stand-in, such as [email-1], so a tool call still fits the message before it."""

    def __init__(self) -> None:
        self._seen: defaultdict[str, dict[str, int]] = defaultdict(dict)

    def mask(self, value: Any) -> Any:
        """Some text, or plain JSON."""
        self._walk(value)  # a number may be called a phone only after its first use
        return self._walk(value)

    def _walk(self, value: Any, name: str = "") -> Any:
        if isinstance(value, Mapping):
            return {self._text(str(key)): self._walk(item, str(key)) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._walk(item, name) for item in value]
        if isinstance(value, int):
            return value if (masked := self._text(str(value), name)) == str(value) else masked
        if not isinstance(value, str):
            return value
        try:  # a tool's result is often JSON, whose escapes would hide an address
            inner = json.loads(value) if value.lstrip().startswith(("{", "[")) else None
        except (ValueError, RecursionError):
            inner = None
        if inner is None:
            return self._text(value, name)
        return value if (masked := self._walk(inner, name)) == inner else json.dumps(masked, ensure_ascii=False)

    def _text(self, text: str, name: str = "") -> str:
        if "@" in text or "%40" in text:
            text = _EMAIL.sub(lambda found: self._stand_in("email", found[0].casefold().replace("%40", "@")), text)
        if len(_digits(text)) < 7:
            return text
        text = _CARD.sub(lambda found: self._stand_in("card", _digits(found[0])) if _is_card(found) else found[0], text)
        searched = re.sub(f"[{_UNSPACED}]", "|", _NO_PHONE.sub(lambda found: "|" * len(found[0]), text))
        kept, done = [], 0
        for found in PhoneNumberMatcher(searched, _ANY_LENGTH, Leniency.POSSIBLE, max_tries=len(text)):
            line = _digits(found.raw_string)[-9:]  # the same with any prefix
            before = f"{name} {text[max(found.start - _NEAR, 0) : found.start]}"
            if line in self._seen["phone"] or _is_phone(found.raw_string, before):
                kept += [text[done : found.start], self._stand_in("phone", line)]
                done = found.end
        return "".join([*kept, text[done:]])

    def _stand_in(self, kind: str, value: str) -> str:
        seen = self._seen[kind]
        return f"[{kind}-{seen.setdefault(value, len(seen) + 1)}]"


def _is_card(found: re.Match[str]) -> bool:
    """One of a usual length, or in groups, counts even if it is mistyped. Thirteen digits from a 1 are a time."""
    digits, after_plus = _digits(found[0]), found.string.endswith("+", 0, found.start())
    usual = len(digits) in (15, 16) or not found[0].isdecimal()
    return not after_plus and (usual or (digits[0] > "1" and luhn.is_valid(digits)))


def _is_phone(written: str, before: str) -> bool:
    """Digits alone may be an order's number, and spaced dashes a subtraction, so those need more to go by."""
    digits = _digits(written)
    if len(digits) < 7:
        return False
    unclear = written.isdecimal() or (" - " in written and not written.startswith("+"))
    if not unclear or _SAYS_PHONE.search(before):
        return True
    if digits.startswith("0"):
        return len(digits) >= 9
    is_time = len(digits) == 10 and digits.startswith("1")
    return len(digits) >= 10 and not is_time and any(is_valid_number(parse(digits, region)) for region in _WRITTEN_BARE)


def _digits(text: str) -> str:
    return "".join(str(int(digit)) for digit in re.findall(r"\d", text))
