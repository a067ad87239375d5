"""Splits a skill's instructions into rules: list items, sentences, table rows and code blocks."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from workbench.domain.digest import digest

_BULLET = r"[ \t]*(?:[-*+•]|\d{1,3}[.)])[ \t]+"
_RULER = r"[ \t]*(?:[-*_=][ \t]*){3,}$"
_GOES_ON = rf"\n(?![ \t]*$|{_BULLET}|[ \t]*(?:\#{{1,6}}\s|```|~~~|\|)|{_RULER})"
_BLOCK = re.compile(
    rf"""^(?:
      (?P<code>[ \t]*(?P<fence>`{{3,}}(?!.*`)|~{{3,}})(?s:.*?)(?:\n[ \t]*(?P=fence)[`~]*[ \t]*$|\Z))
    | [ ]{{0,3}}(?P<hashes>\#{{1,6}})[ \t]+(?P<heading>.*)
    | [ \t]*<!--(?s:.*?)--> | {_RULER} | [ \t]*</?[\w-]+>[ \t]*$
    | [ \t]*\|.*\n[ \t]*\|[-:| \t]+$
    | (?P<row>[ \t]*\|.*)
    | (?P<item>{_BULLET}.*(?:{_GOES_ON}.*)*)
    | (?P<title>\S.*)\n(?P<underline>={{3,}}|-{{3,}})[ \t]*$
    | (?P<sentence>[ \t]*\S.*(?:{_GOES_ON}.*)*)
    )""",
    re.MULTILINE | re.VERBOSE,
)
_QUOTED = re.compile(r'`[^`\n]*`|"[^"\n]*"|“[^”\n]*”|\([^()\n]*\)|\*\*[^*\n]*\*\*|\b(?i:e\.g|i\.e|vs|mrs?|ms|dr)\.')
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^\sa-z])|(?<=[。！？])\s*(?=\S)")


@dataclass(frozen=True)
class Rule:
    text: str  # body[start:end], with its bullet
    start: int
    end: int
    line: int  # from 1, in the body
    kind: str  # item, sentence, row or code
    section: tuple[str, ...] = ()  # the headings above it, outermost first
    file: str = ""  # the reference file that it is in, if any

    @property
    def words(self) -> str:
        """On one line, without its bullet or emphasis."""
        return " ".join(re.sub(rf"^{_BULLET}|\*\*", "", self.text).strip("|> \t").split())


def split_rules(body: str) -> list[Rule]:
    """In the order written. Headings, table headers and comments are not rules."""
    rules: list[Rule] = []
    headings: dict[int, str] = {}
    for block in _BLOCK.finditer(body):
        if title := block["heading"] or block["title"]:
            level = len(block["hashes"]) if block["hashes"] else {"=": 1, "-": 2}[block["underline"][0]]
            headings = {n: text for n, text in headings.items() if n < level} | {level: title.strip("#*` \t")}
        elif kind := next((kind for kind in ("code", "row", "item", "sentence") if block[kind]), None):
            for start, end in _sentences(block) if kind == "sentence" else [block.span()]:
                text = body[start:end].rstrip()
                line = body.count("\n", 0, start) + 1
                rules.append(Rule(text, start, start + len(text), line, kind, tuple(headings.values())))
    return rules


def split_files(body: str, references: Mapping[str, str]) -> list[Rule]:
    """Those of the main text, then those of each reference file."""
    others = (replace(rule, file=file) for file, text in references.items() for rule in split_rules(text))
    return [*split_rules(body), *others]


def rules_by_id(body: str) -> dict[str, Rule]:
    """Those that a conversation can be held to. An id comes from the words, so it outlasts edits elsewhere."""
    rules: dict[str, Rule] = {}
    for rule in split_rules(body):
        if rule.kind != "code":
            rules.setdefault(f"rule-{digest(rule.section, rule.words)[:7]}", rule)
    return rules


def without_rules(body: str, rules: Iterable[Rule]) -> str:
    """The body with these rules cut out, along with the gap that each would leave."""
    for rule in sorted(rules, key=lambda rule: -rule.start):
        before, after = body[: rule.start], body[rule.end :].lstrip(" \t")
        starts_line, starts_block = (not before or before.endswith(gap) for gap in ("\n", "\n\n"))
        if starts_line:
            after = after.removeprefix("\n")
            after = after.lstrip("\n") if starts_block else after
        elif not after or after.startswith("\n"):
            before = before.rstrip(" \t")
        body = before + after if after or not before.endswith("\n\n") else before[:-1]
    return body


def _sentences(block: re.Match[str]) -> Iterator[tuple[int, int]]:
    masked = _QUOTED.sub(lambda quoted: "_" * len(quoted.group()), block.group())
    start = block.start()
    for gap in _SENTENCE_END.finditer(masked):
        yield start, block.start() + gap.start()
        start = block.start() + gap.end()
    yield start, block.end()
