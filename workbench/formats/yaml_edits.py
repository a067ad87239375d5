"""Edits YAML text in place: only the values that differ change, and comments stay where they are."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

from workbench.domain.scalars import is_null, looks_typed, typed
from workbench.formats.documents import parse_yaml, yaml_events

Keys = tuple[str | int, ...]  # the keys and list positions that lead to a value
# Text that a block of lines would not give back exactly.
_NEEDS_ESCAPES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff]|\A\s|\s\Z|[ \t]\n")
_UP_TO_DASH = re.compile(r"(?:\s|#.*|[&!]\S*)*")


def dump(value: Any, *, flow: bool = False) -> str:
    """What was read without quotes is written without them."""
    options: dict[str, Any] = {"allow_unicode": True, "sort_keys": False, "width": 1_000_000}
    return yaml.dump(typed(value), Dumper=_Dumper, default_flow_style=flow, **options)


def set_key(text: str, key: str, value: Any) -> str:
    """The text with this value for a top-level key, which is added at the end if it is new."""
    root = _find(text, ())
    if key in root.entries:
        return _update(text, (key,), parse_yaml(text, key)[key], value)
    if root.flow:
        return _append(text, (), {key: value})
    before = text.rstrip().removesuffix("\n...")
    indent = " " * (_column(text, root.start) if root.entries else 0)
    return f"{before}\n\n{indent}{_block({key: value}, indent)}\n".lstrip("\n")


def edit_list(
    text: str, key: str, changed: Mapping[int, Mapping[str, Any] | None], added: Sequence[Mapping[str, Any]] = ()
) -> str:
    """Change the list under `key`, or the list that is the whole file. None in `changed` deletes that item."""
    if not changed and not added:
        return text
    document = parse_yaml(text, key)
    keys: Keys = () if isinstance(document, list) else (key,)
    items: Any = (document or {}).get(key) if keys else document
    if is_null(items) or (keys and items == []):
        return set_key(text, key, list(added))
    if not _find(text, keys).is_list:
        return edit_list(_as_list(text, key, items), key, changed, added)
    if added:
        text = _append(text, keys, list(added))
    for index, item in sorted(changed.items(), reverse=True):
        text = _delete(text, (*keys, index)) if item is None else _update(text, (*keys, index), items[index], item)
    return text


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)  # lists are indented under their key

    def represent_data(self, data: Any) -> yaml.Node:
        if isinstance(data, float) and data.is_integer():
            data = int(data)
        if not isinstance(data, str):
            return super().represent_data(data)
        style = "'" if looks_typed(data) else None
        if "\n" in data:
            style = '"' if self.default_flow_style else "|"
        return self.represent_scalar("tag:yaml.org,2002:str", str(data), '"' if _NEEDS_ESCAPES.search(data) else style)


@dataclass
class _Span:
    """Where a value is written. Its `entry` starts earlier, at its key or its dash."""

    start: int = 0
    end: int = 0
    entry: int = 0
    flow: bool = False  # it is in brackets or braces of its own
    is_list: bool = False
    anchored: bool = False
    entries: dict[str | int, "_Span"] = field(default_factory=dict)


def _find(text: str, keys: Keys) -> _Span:
    events = yaml_events(text)
    first = next((event for event in events if isinstance(event, yaml.NodeEvent)), None)
    span = _span(text, first, events) if first else _Span()
    for key in keys:
        span = span.entries[key]
    return span


def _span(text: str, event: Any, events: Iterator[Any]) -> _Span:
    start, end = event.start_mark.index, event.end_mark.index
    span = _Span(start, start + len(text[start:end].rstrip()), start, anchored=bool(event.anchor))
    if not isinstance(event, yaml.CollectionStartEvent):
        return span
    span.flow, span.is_list, span.end = bool(event.flow_style), isinstance(event, yaml.SequenceStartEvent), start
    while not isinstance(event := next(events), yaml.CollectionEndEvent):
        if span.is_list:
            inner = span.entries[len(span.entries)] = _span(text, event, events)
            if not span.flow and (gap := _UP_TO_DASH.match(text, span.end)):
                inner.entry = gap.end()
        else:
            inner = span.entries[event.value] = _span(text, next(events), events)
            inner.entry = event.start_mark.index
        span.end = inner.end
    if span.flow and event.end_mark:  # a block's own end lies past the comments that follow it
        span.end = event.end_mark.index
    return span


def _update(text: str, keys: Keys, old: Any, new: Any) -> str:
    if _inline(old) == _inline(new):
        return text
    span = _find(text, keys)
    # An edit within an anchor would also change its aliases.
    if new and span.entries and not span.anchored and "<<" not in span.entries:
        if isinstance(new, Mapping) and not span.is_list:
            return _update_mapping(text, keys, old, new)
        if isinstance(new, list | tuple) and span.is_list:
            return _update_list(text, keys, old, new)
    return _replace(text, keys, new)


def _update_mapping(text: str, keys: Keys, old: Mapping[str, Any], new: Mapping[str, Any]) -> str:
    for key, value in new.items():
        text = _update(text, (*keys, key), old[key], value) if key in old else _append(text, keys, {key: value})
    for key in old.keys() - new.keys():
        text = _delete(text, (*keys, key))
    return text


def _update_list(text: str, keys: Keys, old: Sequence[Any], new: Sequence[Any]) -> str:
    """Items that are gone go first, so that the others keep their own comments."""
    old, wanted = list(old), set(map(_inline, new))
    while len(old) > len(new):
        index = next((index for index, item in enumerate(old) if _inline(item) not in wanted), len(new))
        text = _delete(text, (*keys, index))
        del old[index]
    for index, item in enumerate(old):
        text = _update(text, (*keys, index), item, new[index])
    return _append(text, keys, new[len(old) :]) if len(new) > len(old) else text


def _replace(text: str, keys: Keys, value: Any) -> str:
    span, key = _find(text, keys), keys[-1]
    before, after = text[: span.entry], text[span.end :]
    indent = " " * _column(text, span.entry)
    in_flow = _find(text, keys[:-1]).flow
    comment, newline, rest = after.partition("\n")
    if isinstance(key, int):
        return f"{before}{'' if in_flow else '- '}{_inline(value)}{after}"
    # A block of lines would take an indented comment below it for its own text.
    if in_flow or (span.flow and span.entries) or _past_comments(after, 0, indent) > len(comment):
        return f"{before}{_inline(key)}: {_inline(value)}{after}"
    if own := re.match(r"[^\n#]*?:(?: +[|>][-+\d]*)?( +#.*)\n", text[span.entry : span.end]):
        comment = own[1]
    first, more, others = _block({key: value}, indent).partition("\n")
    return f"{before}{first}{comment}{more}{others}{newline}{rest}"


def _append(text: str, keys: Keys, more: Mapping[str, Any] | Sequence[Any]) -> str:
    span = _find(text, keys)
    if not span.entries:
        return text[: span.start] + _inline(more) + text[span.end :]
    first, last = next(iter(span.entries.values())), next(reversed(span.entries.values()))
    indent = " " * _column(text, first.entry)
    if not span.flow:
        end = _past_comments(text, span.end, indent)
        return f"{text[:end]}\n{indent}{_block(more, indent)}{text[end:]}"
    before, after = text[: last.end], text[last.end :]
    if isinstance(more, Mapping):
        return f"{before}, {_inline(more)[1:-1]}{after}"
    comment = ""
    if own := re.match(r" *,?( +#.*)", after):
        comment, after = own[1], after[own.end() :]
    items = ",".join(f"\n{indent}{_inline(item)}" for item in more)
    return f"{before},{comment}{items}{after}"


def _delete(text: str, keys: Keys) -> str:
    """A list's item takes the comments on its lines along. A key leaves its comment."""
    span = _find(text, keys)
    before, after = text[: span.entry], text[span.end :]
    if _find(text, keys[:-1]).flow:
        if comma := re.match(r"\s*, *", after):
            after = after[comma.end() :]
        elif before.endswith(", "):
            before = before.removesuffix(", ")
    elif isinstance(keys[-1], int):
        after = after[len(after.partition("\n")[0]) :]
    line_start = before.rfind("\n") + 1
    if not before[line_start:].strip() and not after.partition("\n")[0].strip():
        return before[:line_start] + after.partition("\n")[2]
    return before + (after.lstrip() if before.endswith(" ") else after)


def _as_list(text: str, key: str, value: Any) -> str:
    """One item alone may stand for a list of one. A list that is an alias is written out."""
    root = _find(text, ())
    span = root.entries[key]
    if isinstance(value, list) or root.flow:
        return _replace(text, (key,), value if isinstance(value, list) else [value])
    item = text[span.start : span.end]
    if "\n" in text[span.entry : span.start]:
        return text[: span.start] + "- " + item.replace("\n", "\n  ") + text[span.end :]
    dash = f"\n{' ' * _column(text, span.entry)}  - "
    return text[: span.start].rstrip() + dash + item.replace("\n", "\n    ") + text[span.end :]


def _inline(value: Any) -> str:
    return dump([value], flow=True).rstrip()[1:-1]


def _block(value: Any, indent: str) -> str:
    return re.sub(r"\n(?=.)", f"\n{indent}", dump(value).rstrip("\n"))


def _column(text: str, index: int) -> int:
    return index - text.rfind("\n", 0, index) - 1


def _past_comments(text: str, index: int, indent: str) -> int:
    """The end of this line, or of the comments below it that are indented further than `indent`."""
    match = re.compile(rf".*(?:(?:\n *)*\n{indent} +(?:#.*|$))*", re.MULTILINE).match(text, index)
    return match.end() if match else index
