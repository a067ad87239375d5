"""Changes one key or list item of a YAML file, and leaves every other line as its author wrote it."""

import io
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

from workbench.domain.scalars import typed

# Text that a block of lines would not give back exactly.
_NEEDS_ESCAPES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff]|\A\s|\s\Z|[ \t]\n")


def dump(mapping: Mapping[str, Any], *, flow: bool = False) -> str:
    yaml = YAML()
    yaml.width, yaml.default_flow_style = 1_000_000, flow
    yaml.indent(mapping=2, sequence=4, offset=2)
    stream = io.StringIO()
    yaml.dump(_styled(mapping, flow), stream)
    return stream.getvalue()


def set_key(text: str, key: str, value: Any) -> str:
    """The text with this value for a top-level key, which is added at the end if it is new."""
    root = _compose(text)
    if root is not None and root.flow_style:
        return _splice(text, root, dump({**YAML(typ="safe").load(text), key: value}, flow=True).rstrip("\n"))
    indent = " " * (root.start_mark.column if root else 0)
    new = dump({key: value}).rstrip("\n").replace("\n", f"\n{indent}")
    if not (entry := _entry(root, key)):
        before = text.rstrip().removesuffix("\n...")
        return f"{before}\n\n{indent}{new}\n".lstrip("\n")
    start, rest = entry[0].start_mark.index, text[_end(text, entry[1]) :]
    if "\n" in new:  # a comment after the old value stays on the key's line
        comment, newline, rest = rest.partition("\n")
        new, rest = new.replace("\n", f"{comment}\n", 1), newline + rest
    return text[:start] + new + rest


def edit_list(
    text: str, key: str, changed: Mapping[int, Mapping[str, Any] | None], added: Sequence[Mapping[str, Any]] = ()
) -> str:
    """Change the list under `key`, or the list that is the whole file. None in `changed` deletes that item."""
    if not changed and not added:
        return text
    root = _compose(text)
    name, items = _entry(root, key) or (None, root if isinstance(root, SequenceNode) else None)
    if items is None or (isinstance(items, ScalarNode) and str(items.tag).endswith(":null")):
        return set_key(text, key, list(added))
    if not isinstance(items, SequenceNode):
        return edit_list(_as_list(text, name, items), key, changed, added)
    if items.flow_style:
        return _splice(text, items, _flow_list(text, items, changed, added))
    indent = " " * items.start_mark.column
    last = _line_end(text, _end(text, items))
    text = text[:last] + "".join(f"\n{_item(fields, indent)}" for fields in added) + text[last:]
    for index in sorted(changed, reverse=True):
        node, fields = items.value[index], changed[index]
        dashes = re.finditer(rf"(?m)^{indent}-(?=\s)", text[: node.start_mark.index + 1])
        start, end = max(dash.start() for dash in dashes), _line_end(text, _end(text, node))
        if fields is None:
            text = text[:start] + text[end + 1 :]
            continue
        comments = _comments(text, node, start, end)
        flow = not isinstance(node, MappingNode) or bool(node.flow_style)
        new = f"{indent}- {dump(fields, flow=True).rstrip()}" if flow else _item(fields, indent)
        first, newline, rest = new.partition("\n")
        above = "".join(f"{indent}{comment}\n" for comment in comments[:-1])
        text = f"{text[:start]}{above}{first}{''.join(f'  {c}' for c in comments[-1:])}{newline}{rest}{text[end:]}"
    return text


def _styled(value: Any, flow: bool) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _styled(item, flow) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_styled(item, flow) for item in value]
    value = typed(value)  # so that what was read without quotes is written without them
    if not isinstance(value, str):
        return int(value) if isinstance(value, float) and value.is_integer() else value
    if _NEEDS_ESCAPES.search(value) or (flow and re.search(r"[\n?:]", value)):
        return DoubleQuotedScalarString(value)
    return LiteralScalarString(value) if "\n" in value else str(value)


def _compose(text: str) -> Any:
    return YAML(typ="safe", pure=True).compose(text)


def _entry(root: Any, key: str) -> tuple[Any, Any] | None:
    return next((pair for pair in root.value if pair[0].value == key), None) if isinstance(root, MappingNode) else None


def _as_list(text: str, name: Any, node: Any) -> str:
    """One item alone may stand for a list of one."""
    start, end = node.start_mark.index, _end(text, node)
    beside_key = node.start_mark.line == name.start_mark.line
    opening = f"\n{' ' * name.start_mark.column}  - " if beside_key else "- "
    return text[:start] + opening + text[start:end].replace("\n", "\n    " if beside_key else "\n  ") + text[end:]


def _end(text: str, node: Any) -> int:
    """Where a node's own text ends. A block's mark lies further on, past the comments that follow it."""
    while not isinstance(node, ScalarNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1]
    if node.value == "" and not node.style:  # a key with no value
        return text.rindex(":", 0, node.end_mark.index + 1) + 1
    return len(text[: node.end_mark.index].rstrip())


def _line_end(text: str, index: int) -> int:
    return index + len(text[index:].partition("\n")[0])


def _splice(text: str, node: Any, new: str) -> str:
    return text[: node.start_mark.index] + new + text[node.end_mark.index :]


def _item(fields: Mapping[str, Any], indent: str) -> str:
    lines = dump({"list": [fields]}).rstrip("\n").split("\n")[1:]
    return "\n".join(line and indent + line[2:] for line in lines)


def _flow_list(
    text: str, items: Any, changed: Mapping[int, Mapping[str, Any] | None], added: Sequence[Mapping[str, Any]]
) -> str:
    old = [text[node.start_mark.index : node.end_mark.index] for node in items.value]
    entries = [*(changed.get(index, item) for index, item in enumerate(old)), *added]
    written = [item if isinstance(item, str) else dump(item, flow=True).rstrip() for item in entries if item]
    comments = _comments(text, items, items.start_mark.index, items.end_mark.index)
    return "[\n" + "".join(f"  {line}\n" for line in [*comments, *(f"{item}," for item in written)]) + "  ]"


def _comments(text: str, node: Any, start: int, end: int) -> list[str]:
    """The comments between two places, which are whatever follows a # outside the node's values."""
    pending, outside = [node], list(text)
    while pending:
        node = pending.pop()
        if isinstance(node, ScalarNode):
            for index in range(node.start_mark.index, len(text[: node.end_mark.index].rstrip())):
                outside[index] = "x"
        else:
            pending += [part for pair in node.value for part in pair] if isinstance(node, MappingNode) else node.value
    return re.findall("#.*", "".join(outside[start:end]))
