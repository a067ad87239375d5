"""Keeps a skill sound Markdown as text is taken out of it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node

from workbench.domain.rules import Rule

_PARSER = MarkdownIt("commonmark").enable("table").disable("inline")
_WHOLE = ("blockquote", "code_block")
_CITES_A_NUMBER = re.compile(r"\b(?:step|rule|item|point)s? #?\d", re.IGNORECASE)
_NUMBER = re.compile(r"\d+(?=[.)])")


def needs(text: str, rules: Sequence[Rule]) -> dict[int, set[int]]:
    """For each rule, by its place, the others that have to stay while it does, or it would lose its meaning."""
    needed: defaultdict[int, set[int]] = defaultdict(set)
    on_line: defaultdict[int, list[int]] = defaultdict(list)
    for place, rule in enumerate(rules):
        on_line[rule.line - 1].append(place)
    cited = _CITES_A_NUMBER.search(text)

    def within(node: Node | None) -> list[int]:
        return [place for line in _lines(node) for place in on_line[line]] if node else []

    for node in _blocks(text):
        inside, earlier = within(node), node.previous_sibling
        holders = inside[:1] if node.type == "list_item" else []
        if node.type in _WHOLE:
            holders = inside
        if cited and node.type == "ordered_list":  # "see step 3" has to stay true
            for place in range(len(rules)):
                needed[place].update(first for item in node.children for first in within(item)[:1])
        if inside and earlier and node.type != "list_item" and (lead := within(earlier)[-1:]):
            if rules[lead[0]].words.endswith((":", "：")):
                holders = [*holders, *lead]
                needed[lead[0]].add(inside[0])
            elif (
                node.type == "ordered_list" and earlier.previous_sibling and earlier.previous_sibling.type == node.type
            ):
                holders = lead  # or two lists would run into one
        for place in inside:
            needed[place].update(holders)
    return needed


def tidy(text: str, original: str) -> str:
    """Without the headings, tables and rulers that have lost their content, and with lists numbered in order."""
    lines, was_bare = _renumbered(text, original), {_source(node, original) for node in _bare(original)}
    gone = {
        line
        for node in _bare(text)
        if node.type == "hr" or _source(node, text) not in was_bare
        for line in _lines(node)
    }
    kept: list[str] = []
    for number, line in enumerate(lines):
        if number - 1 in gone and not line.strip() and not (kept and kept[-1].strip()):
            gone.add(number)
        if number not in gone:
            kept.append(line)
    return "\n".join(kept).rstrip("\n") + "\n" * text.endswith("\n")


def _bare(text: str) -> Iterator[Node]:
    blocks = _tree(text).children
    left: list[Node] = []
    for place, node in enumerate(blocks):
        section = takewhile(lambda later: later.type != "heading" or later.tag > node.tag, blocks[place + 1 :])  # noqa: B023
        if (
            (node.type == "heading" and all(later.type in ("heading", "hr") or _is_empty(later) for later in section))
            or _is_empty(node)
            or (node.type == "hr" and (not left or left[-1].type == "hr"))
        ):
            yield node
        else:
            left.append(node)
    yield from (node for node in left[-1:] if node.type == "hr")
    yield from (inner for node in left for inner in node.walk() if _is_empty(inner))


def _is_empty(node: Node) -> bool:
    """A table with only its header, or a pair of tags with nothing between them."""
    if node.type == "html_block":
        return bool(re.fullmatch(r"\s*<([\w-]+)>\s*</\1>\s*", node.content))
    return node.type == "table" and len(node.children) == 1


def _renumbered(text: str, original: str) -> list[str]:
    """A count that went on past a paragraph or a heading in the original still does, and starts where it did."""
    starts: list[int] = []  # of each count
    counts: dict[tuple[str, int, str | int], int] = {}  # the one that an item is in, by its words and by its number
    latest: dict[int, tuple[int, int]] = {}  # at each depth: a count, and the number that would go on with it
    odd = set()  # lists whose author numbered them in some way of their own
    for section, items, written in _numbered_lists(original):
        if written != list(range(written[0], written[0] + len(written))):
            odd.add((section, *written))
        depth = items[0].level
        count, expected = latest.get(depth, (0, -1))
        if written[0] != expected:
            count = len(starts)
            starts.append(written[0])
        latest[depth] = count, written[-1] + 1
        for item, number in zip(items, written, strict=True):
            counts[section, depth, _words(item)] = counts[section, depth, number] = count
    lines, upcoming = text.split("\n"), dict(enumerate(starts))
    for section, items, written in _numbered_lists(text):
        if (section, *written) in odd or (len(written) > 1 and set(written) == {1}):
            continue
        place = section, items[0].level
        count = counts.get((*place, _words(items[0])), counts.get((*place, written[0]), -1))
        first = min(upcoming[count], written[0]) if count in upcoming else 1
        for number, line in enumerate((_lines(item)[0] for item in items), first):
            lines[line] = _NUMBER.sub(str(number), lines[line], count=1)
        if count in upcoming:
            upcoming[count] = first + len(items)
    return lines


def _numbered_lists(text: str) -> Iterator[tuple[str, list[Node], list[int]]]:
    """The heading that each is under, its items and their numbers."""
    section, lines = "", text.split("\n")
    # Straight after a line of text, only a 1 starts a list, and that item may be the one that was cut.
    for node in _blocks(re.sub(r"(?m)^([ \t]*)(\d+)(?=[.)] )", lambda n: n[1] + "1".zfill(len(n[2])), text)):
        if node.type == "heading":
            section = _words(node)
        elif node.type == "ordered_list":
            yield section, node.children, [int(_NUMBER.findall(lines[_lines(item)[0]])[0]) for item in node.children]


def _tree(text: str) -> Node:
    return Node(_PARSER.parse(text.replace("\r", " ")))  # it would count a lone \r as a line's end


def _blocks(text: str) -> Iterator[Node]:
    return (node for node in _tree(text).walk(include_self=False) if node.type != "inline")


def _lines(node: Node) -> range:
    return range(*node.map or (0, 0))


def _words(node: Node) -> str:
    return next((inner.content for inner in node.walk() if inner.type == "inline"), "")


def _source(node: Node, text: str) -> str:
    return text.split("\n")[_lines(node)[0]]
