"""YAML and JSON, read so that text stays text and each mapping knows its place."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from workbench.domain.errors import StudyError
from workbench.domain.scalars import Unquoted, looks_typed
from workbench.formats.comments import ITEM, comment_note, may_end_text
from workbench.formats.files import MAX_DEPTH, MAX_VALUES, read_text

_JSON_LINES = (".jsonl", ".ndjson")
DOCUMENT_SUFFIXES = (".yaml", ".yml", ".json", *_JSON_LINES)


class Fields(dict[str, Any]):
    """A mapping that knows the file, and where it can the line, of each key."""

    __slots__ = ("file", "line", "lines", "unit")

    def __init__(self, items: Any = (), file: Path | str = "", line: int | None = None, unit: str = "line") -> None:
        super().__init__(items)
        self.file, self.line, self.unit = file, line, unit
        self.lines: dict[str, int] = {}

    def place(self, key: str | None = None) -> str:
        line = self.lines.get(key or "", self.line)
        return f"{self.file}, {self.unit} {line}" if line else str(self.file)

    def error(self, message: str, key: str | None = None) -> StudyError:
        return StudyError(f"{self.place(key)}: {message}")

    def adopt(self, items: Mapping[str, Any], key: str | None = None) -> "Fields":
        """`items` with its own place if it has one, and otherwise with this one's."""
        if isinstance(items, Fields):
            return items
        return Fields(items, self.file, self.lines.get(key or "", self.line), self.unit)


def read_document(path: Path, notes: list[str] | None = None) -> Any:
    text, suffix = read_text(path), path.suffix.lower()
    if suffix in _JSON_LINES:
        return parse_json_lines(text, path)
    return parse_json(text, path) if suffix == ".json" else parse_yaml(text, path, notes)


def parse_json(text: str, file: Path | str, line: int | None = None) -> Any:
    """One JSON value. `line` is its line, when it is one of many in the file."""

    lines = _object_lines(text)

    def fields(pairs: list[tuple[str, Any]]) -> Fields:
        mapping = Fields(pairs, file, line or next(lines, None))
        if len(mapping) < len(pairs):
            keys = [key for key, _ in pairs]
            twice = next(key for index, key in enumerate(keys) if key in keys[:index])
            raise mapping.error(f"the key `{twice}` appears twice in one object. Keep one.")
        return mapping

    too_deep = Fields((), file, line).error(f"it is nested more than {MAX_DEPTH} levels deep. Flatten it.")
    try:
        value = json.loads(text, object_pairs_hook=fields, parse_float=Unquoted, parse_int=Unquoted, strict=False)
    except json.JSONDecodeError as error:
        problem = f"{error.msg} at column {error.colno}" if text.strip() else "it is empty"
        cure = _cure(text, error.lineno) or "Look for a missing or extra comma, a comment, a curly quote or a lone \\."
        if line and text.strip() in ("[", "{"):
            cure = "JSON Lines has one whole object on each line. For one JSON list, end the file's name in .json."
        raise StudyError(f"{file}, line {line or error.lineno}: this is not valid JSON ({problem}). {cure}") from None
    except RecursionError:
        raise too_deep from None
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        level = [item for outer in level for item in _children(outer) if isinstance(item, dict | list)]
    if level:
        raise too_deep
    if re.search(r"\\u[dD][89a-fA-F]", text) and re.search("[\ud800-\udfff]", json.dumps(value, ensure_ascii=False)):
        raise Fields((), file, line).error("a \\ud800-style escape is half of a character. Remove or complete it.")
    return value


def _object_lines(text: str) -> Iterator[int]:
    """The line that each JSON object opens on, in the order that they close, which is the decoder's order."""
    opened, line, position = [], 1, 0
    for token in re.finditer(r'"(?:[^"\\]++|\\.)*+"|[{}]', text):
        if token[0] == "{":
            line, position = line + text.count("\n", position, token.start()), token.start()
            opened.append(line)
        elif token[0] == "}":
            yield opened.pop()


def parse_json_lines(text: str, file: Path) -> list[Any]:
    return [parse_json(line, file, number) for number, line in enumerate(text.split("\n"), 1) if line.strip()]


def _children(value: Any) -> Any:
    return value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()


def parse_yaml(text: str, file: Path | str, notes: list[str] | None = None) -> Any:
    """`notes` gets one for any text that a comment may have cut short."""
    try:
        builder = _Builder(text, file)
        document = builder.document()
    except yaml.MarkedYAMLError as error:
        raise _not_yaml(error, text, file) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, max(text.find(chr(error.character)), 0)) + 1 if error.character >= 0 else 1
        raise StudyError(f"{file}, line {line}: it holds an invisible control character. Remove it.") from None
    if builder.cuts and notes is not None:
        notes.append(comment_note(file, builder.cuts))
    return document


def yaml_events(text: str) -> Iterator[Any]:
    return yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))


def _not_yaml(error: yaml.MarkedYAMLError, text: str, file: Path | str) -> StudyError:
    lines = text.split("\n")
    seen = min(error.problem_mark.line + 1 if error.problem_mark else 1, len(lines))
    # An unclosed quote or a key with no colon shows only later, so the fault is where the scanner began.
    began = error.context_mark if isinstance(error, yaml.scanner.ScannerError) else None
    line = began.line + 1 if began else seen
    cure = "Check the indentation, and put text that holds a colon, a backslash or a bracket in 'single quotes'."
    if re.match(r" *\t", lines[seen - 1]):
        line, cure = seen, "Indent with spaces, not tabs."
    elif re.search(rf"(?:[\[{{]\s*|- +){{{MAX_DEPTH}}}", text):
        cure = f"Nest it at most {MAX_DEPTH} levels deep."
    return StudyError(f"{file}, line {line}: this is not valid YAML ({error.problem}). {_cure(text, line) or cure}")


def _cure(text: str, line: int) -> str | None:
    """For what comes along when text is pasted from a chat or a web page."""
    if text.split("\n")[line - 1].lstrip().startswith("```"):
        return "Remove the ``` lines around it."
    if space := re.search(r"(?m)^ *\xa0|[:,-]\xa0", text):
        return f"Line {text.count(chr(10), 0, space.start()) + 1} holds a no-break space. Type a plain one instead."
    return None


class _Builder:
    """Builds from the parser's events, so that depth and size are refused before they cost anything."""

    def __init__(self, text: str, file: Path | str) -> None:
        self.events, self.file = yaml_events(text), file
        self.lines = re.split("[\n\x85\u2028\u2029]", text) if " #" in text else []
        self.cuts: list[tuple[int, str]] = []
        self.anchors: dict[str, tuple[Any, int, int]] = {}  # the value, its size and its depth
        self.size = self.deepest = 0

    def document(self) -> Any:
        found = None
        for event in self.events:
            if isinstance(event, yaml.NodeEvent) and (value := self.value(event, ())) is not None:
                if found is not None:
                    raise self.error(event, "a second YAML document starts here. Remove the `---` line above it.")
                found = value
        return found

    def value(self, event: Any, keys: tuple[str, ...]) -> Any:
        """`keys` lead to it from the top of the document."""
        depth = len(keys)
        size, deepest, self.deepest = self.size, self.deepest, depth
        self.size += 1
        if isinstance(event, yaml.ScalarEvent):
            is_text = event.style or (event.tag or "").endswith(":str")
            value: Any = event.value if is_text else self.unquoted(event, keys)
            self.size += len(event.value) // 100
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.error(event, f"`*{event.anchor}` refers to nothing. Put text that starts with * in quotes.")
            value, added, height = self.anchors[event.anchor]
            self.size, self.deepest = self.size + added, depth + height
        elif depth <= MAX_DEPTH:
            is_list = isinstance(event, yaml.SequenceStartEvent)
            value = self.sequence(keys) if is_list else self.mapping(event, keys)
        if self.deepest > MAX_DEPTH:
            raise self.error(event, f"it is nested more than {MAX_DEPTH} levels deep. Flatten it.")
        if self.size > MAX_VALUES:
            raise self.error(event, f"it holds more than {MAX_VALUES:,} values, counting each alias. Make it smaller.")
        if getattr(event, "tag", None) and not event.tag.startswith("tag:yaml.org,2002:"):
            raise self.error(event, f"YAML reads `{event.tag}` as a tag. Put text that starts with ! in quotes.")
        if event.anchor and not isinstance(event, yaml.AliasEvent):
            self.anchors[event.anchor] = (value, self.size - size, self.deepest - depth)
        self.deepest = max(self.deepest, deepest)
        return value

    def unquoted(self, event: Any, keys: tuple[str, ...]) -> str | None:
        text, end = event.value, event.end_mark
        rest = self.lines[end.line][end.column :] if end.line < len(self.lines) else ""
        if rest and may_end_text(rest, text, keys):
            self.cuts.append((end.line + 1, rest.strip()))
        if looks_typed(text):
            return Unquoted(text)
        if "\xa0" in text and re.match(r"\xa0|-\xa0|[\w-]+:\xa0", text):
            raise self.error(event, "it holds a no-break space where YAML needs a plain one. Type it again.")
        # YAML would silently end `Order #123 is late` at its first word.
        if text and rest and re.match(r" #\w" if " " in text else r" #\d", rest):
            cure = "Put the text in quotes, or, if it is a comment, two spaces before the #."
            raise self.error(event, f"YAML drops `{rest.strip()[:40]}` as a comment. {cure}")
        return text or None

    def sequence(self, keys: tuple[str, ...]) -> list[Any]:
        items = []
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            items.append(self.value(event, (*keys, ITEM)))
        return items

    def mapping(self, start: Any, keys: tuple[str, ...]) -> Fields:
        fields = Fields((), self.file, start.start_mark.line + 1)
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            key = self.value(event, (*keys, ""))
            if not isinstance(key, str):
                raise self.error(event, "a key here is not text. Put text that starts with { or [ in quotes.")
            if key in fields.lines:
                raise self.error(event, f"the key `{key}` is also on line {fields.lines[key]}. Keep one.")
            value = self.value(next(self.events), (*keys, key))
            merged = value if isinstance(value, list) else [value]
            if key == "<<" and all(isinstance(other, dict) for other in merged):
                for other in merged:
                    fields.update({name: item for name, item in other.items() if name not in fields})
            else:
                fields[str(key)], fields.lines[str(key)] = value, event.start_mark.line + 1
        return fields

    def error(self, event: Any, message: str) -> StudyError:
        return StudyError(f"{self.file}, line {event.start_mark.line + 1}: {message}")
