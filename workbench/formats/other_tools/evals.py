"""Reads a skill's evals.json, in skill-creator's shape and the many near it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from workbench.domain.errors import StudyError
from workbench.domain.scalars import is_null, typed
from workbench.formats import values
from workbench.formats.documents import Fields, read_document
from workbench.formats.other_tools import assertions
from workbench.formats.other_tools.translation import Translation, tags_under
from workbench.formats.other_tools.typed_assertions import known_type
from workbench.formats.study.cases import CaseReader, expected_criterion
from workbench.formats.study.conversations import read_turns
from workbench.formats.study.records import OTHER_NAMES
from workbench.formats.study.skill_file import find_file
from workbench.formats.tables.read import DATA_SUFFIXES
from workbench.formats.values import plain_name, with_plain_keys
from workbench.user_files.confine import OutsideFolder, confine

CONTAINERS = ("evals", "cases", "tests", "test_cases", "evaluations", "scenarios", "prompts", "tasks", "examples")
# As text, one of these may be a table's column.
_ONLY_AS_LISTS = (
    "quality_checks",
    *(f"{kind}_criteria" for kind in ("quality", "acceptance", "evaluation", "grading")),
)
ASSERTION_KEYS = (
    *("assertions", "expectations", "expected_behavior", "expected_behaviors", "expected_behaviour"),
    *("expected_behaviours", "criteria", "success_criteria", "checks", "rubric"),
    *_ONLY_AS_LISTS,
)
_CONVERSATION_KEYS = ("messages", "turns", "conversation")
_INPUT_KEYS = (*OTHER_NAMES["input"], *_CONVERSATION_KEYS)
_TAG_KEYS = ("tags", "tag", "category", "genre", "case_set", "split", "difficulty")
_FILE_KEYS = ("files", "input_files", "fixtures")
_TRIGGER_GROUPS = ("triggers", "trigger_evals", "trigger_queries", "trigger_tests")
_TRIGGER_LISTS = ("should_trigger", "should_not_trigger")
_LABELS = (
    *("name", "title", "description", "notes", "skill", "skills", "skill_name"),
    *("version", "schema_version", "schema"),
)
_READ = {*_INPUT_KEYS, *OTHER_NAMES["id"], *OTHER_NAMES["expected"], *ASSERTION_KEYS, *_TAG_KEYS, *_FILE_KEYS, *_LABELS}


def find_evals(skill_folder: Path) -> Path | None:
    names = ("evals.json", "evals.yaml", "evals.yml", "evals.jsonl")
    found = find_file(find_file(skill_folder, "evals") or skill_folder, *names) or find_file(skill_folder, *names)
    if found:
        confine(skill_folder, found)  # refuses a link that leads out
    return found


def shared_evals(root: Path) -> tuple[Path, Path] | None:
    """The evals at the root of a repository of skills, and the skill under skills/ that they are for."""
    skills = [file.parent for home in ("skills", ".claude/skills") for file in root.glob(f"{home}/*/SKILL.md")]
    if not skills or not (file := find_evals(root)):
        return None
    document = read_document(file)
    name = document.get("skill_name") or document.get("skill") if isinstance(document, Fields) else None
    if len(meant := [skill for skill in skills if skill.name == name] or skills) > 1:
        names = ", ".join(sorted(skill.relative_to(root).as_posix() for skill in meant))
        raise StudyError(f"{file} could be for any of {names}. Give it `skill_name`, or name both in a study.yaml.")
    return file, confine(root, meant[0])


def find_trigger_files(skill_folder: Path | None) -> list[Path]:
    if not skill_folder or not (folder := find_file(skill_folder, "evals")) or not folder.is_dir():
        return []
    files = sorted(folder.iterdir())
    readable = (file for file in files if file.suffix.lower() in DATA_SUFFIXES)
    named = [file for file in readable if re.match(r"(?![.~]).*(trigger|eval[-_]queries)", file.name.lower())]
    return [confine(skill_folder, file) for file in named if "result" not in file.name.lower()]


def looks_like_evals(records: list[Fields]) -> bool:
    marks = {*ASSERTION_KEYS, "messages", "turns"} - {"criteria", "rubric"}
    pairs = ((plain_name(key), value) for record in records for key, value in record.items())
    return any(key in marks and (key not in _ONLY_AS_LISTS or isinstance(value, list)) for key, value in pairs)


def entries(document: Any, path: Path) -> list[Fields]:
    """The cases of a document: its list, the list under a known key, or the one case that it is."""
    holder = Fields({"cases": document}, path)
    if isinstance(document, Fields):
        if keys := [
            key for key in document if plain_name(key) in CONTAINERS and isinstance(document[key], list | dict)
        ]:
            holder = document.adopt({"cases": [item for key in keys for item in _listed(document[key])]}, keys[0])
        elif any(plain_name(key) in CONTAINERS for key in document):
            return []
        elif not _has_request(document):
            cure = "Put the cases in a list under `evals` or `cases`, each with its request under `prompt` or `input`."
            raise StudyError(f"{path}: no list of cases is among its keys, {values.keys_found(document)}. {cure}")
    elif document is not None and not isinstance(document, list):
        raise StudyError(f"{path} holds no list of cases. Write each as a list item, such as `- input: text`.")
    return values.cases_of(holder, "cases")


def _listed(cases: Any) -> list[Any]:
    """Cases may be keyed by their ids, or be grouped under names, which become their tags."""
    if isinstance(cases, list):
        return cases
    found = []
    for name, case in cases.items():
        if isinstance(case, list) and all(isinstance(each, Fields) and _has_request(each) for each in case):
            found += [each.adopt({**each, "tags": [name, *values.list_of(each, "tags")]}) for each in case]
        else:
            found.append(cases.adopt({"id": name, **(case if isinstance(case, dict) else {"input": case})}, name))
    return found


def _has_request(fields: Fields) -> bool:
    return any(plain_name(key) in (*_INPUT_KEYS, "vars", "input_file") for key in fields)


class EvalsFile(Translation):
    def __init__(self, path: Path, reader: CaseReader) -> None:
        super().__init__(path, reader)
        self._judged_types: set[str] = set()
        reader.in_skill = []  # these cases give no variables, so a {{input}} in the skill is its own text

    def rows(self, document: Any, records: list[Fields]) -> list[Fields]:
        triggers = self.reader.triggers
        if isinstance(document, Fields) and not any(record is document for record in records):
            triggers += [document[key] for key in document if key in _TRIGGER_GROUPS]
            if lists := {key: document[key] for key in document if key in _TRIGGER_LISTS}:
                triggers.append(document.adopt(lists))
            known = (*CONTAINERS, *_LABELS, *_TRIGGER_GROUPS, *_TRIGGER_LISTS)
            self.skip(key for key in document if plain_name(key) not in known)
        rows, names_differ = [], len({str(record.get("name")) for record in records}) == len(records)
        for number, case in enumerate(map(with_plain_keys, records), 1):
            row = self._row(case)
            if not row["id"]:
                row["id"] = case["name"] if case.get("name") and names_differ else f"case-{number}"
            if "should_trigger" in case:
                triggers.append(case.adopt({"query": row["input"], "should_trigger": case["should_trigger"]}))
            if row["criteria"] or "should_trigger" not in case:
                rows.append(row)
        self.note_skipped("To have one checked, move its text into `assertions`; to have it sent, into `prompt`.")
        if self._judged_types:
            self.note(f"the judge takes assertions that made no code check: {', '.join(sorted(self._judged_types))}.")
        cure = f"List what to check under `assertions`, or give the answer under `expected_output`. {assertions.HOW}"
        return self.scorable(rows, f"Its keys are {values.keys_found(records[0])}. {cure}" if records else cure)

    def _row(self, case: Fields) -> Fields:
        items, expected = self._assertions_and_answers(case)
        criteria = self.counted([assertions.translate(item, case, self._judged_types) for item in items if item != ""])
        answer = "\n\n".join(map(_expected_text, expected)).strip()
        if answer and not criteria and not self.reader.checks_expected:
            criteria = [case.adopt(expected_criterion(answer))]
        is_one_list = len(expected) == 1 and isinstance(expected[0], list)
        files, pasted = _files(case)
        return case.adopt(
            {
                "id": case.get(values.first_key(case, *OTHER_NAMES["id"]) or ""),
                "input": self._input(case, pasted),
                "expected": expected[0] if self.reader.checks_expected and is_one_list else answer or None,
                "tags": tags_under(case, _TAG_KEYS),
                "criteria": self.with_distinct_ids(criteria),
                "files": [self._fixture(name) for name in files],
            }
        )

    def _assertions_and_answers(self, case: Fields) -> tuple[list[Any], list[Any]]:
        items, expected = [], []
        for key, value in case.items():
            if _is_empty(value):
                continue
            if key in OTHER_NAMES["expected"] or (key.startswith("expected_behavio") and not isinstance(value, list)):
                if isinstance(value, dict) and all(map(known_type, value)):
                    items += _assertion_items(value)
                else:
                    expected.append(value)
            elif key in ASSERTION_KEYS:
                items += _assertion_items(value)
            elif re.match(r"(must|should|expected)_(not_)?(contain|match)", key) and known_type(key):
                items.append({"type": key, "value": value})
            elif key not in _READ and key != "should_trigger":
                self.skip([key])
        for item in items:
            if isinstance(item, dict):
                self.skip(f"{key} (of an assertion)" for key in item if not assertions.is_read(key, item))
        return items, expected

    def _input(self, case: Fields, pasted: list[str]) -> Any:
        """The request's text or, if any part of it is a conversation, its turns."""
        counts = [key for key in _CONVERSATION_KEYS if isinstance(typed(case.get(key)), int)]  # such as `turns: 3`
        self.skip(counts)
        parts = {key: part for key, part in case.items() if key in _INPUT_KEYS and not _is_empty(part)}
        parts = {key: part for key, part in parts.items() if key not in counts}
        if not parts:
            cure = "Rename the key that holds the request to `prompt`."
            raise case.error(f"this case has no request. Its keys are {values.keys_found(case)}. {cure}")
        lists = [k for k in parts if isinstance(parts[k], list) and (k in _CONVERSATION_KEYS or len(parts) == 1)]
        texts = [values.as_written(part) for key, part in parts.items() if key not in lists]
        if not lists:
            return "\n\n".join([*texts, *pasted])
        turns = [turn for key in lists for turn in read_turns(parts[key], case, self.reader.notes)]
        if texts and (own := {"role": "user", "content": "\n\n".join(texts)}) not in turns:
            comes_last = turns[-1]["role"] == "assistant" or next(iter(parts)) in lists
            turns.insert(len(turns) if comes_last else 0, own)
        opening = next((turn for turn in turns if turn["role"] == "user"), turns[0])
        opening["content"] = "\n\n".join([opening["content"], *pasted])
        return turns

    def _fixture(self, name: str) -> str:
        """Fixtures are meant to be named from the skill's root, but are as often named from the eval file."""
        folder, beside = self.reader.folder, self.path.resolve().parent
        for base in (beside.parent, beside):
            with suppress(OutsideFolder):
                if (found := confine(folder, base / name)).exists():
                    return found.relative_to(folder).as_posix()
        return name


def _expected_text(value: Any) -> str:
    is_list = isinstance(value, list) and all(isinstance(item, str) for item in value)
    return "\n".join(f"- {item}" for item in value) if is_list else values.as_written(value)


def _assertion_items(value: Any) -> list[Any]:
    """A list of assertions, one alone, or several keyed by their type or their name."""
    if isinstance(value, list):
        return [item for item in value if not is_null(item)]
    if not isinstance(value, dict) or not assertions.READ_KEYS.isdisjoint(
        set(map(plain_name, value)) - {"regex", "keywords", "content", "schema", "tool", "exists"}
    ):
        return [value]
    return [assertions.keyed(name, item) for name, item in value.items()]


def _is_empty(value: Any) -> bool:
    return is_null(value) or value in ("", [], {})


def _files(case: Fields) -> tuple[list[str], list[str]]:
    """The names of fixtures, and the text of those whose content is in the eval file itself."""
    names, pasted = [], []
    items = [item for key in _FILE_KEYS for item in values.list_of(case, key)]
    for item in items:
        if isinstance(item, Mapping):
            name = values.text_of(case.adopt(item), values.first_key(item, "path", "name", "filename") or "")
            contents = {name or "given": item["content"]} if "content" in item else {} if name else item
            pasted += [f"The file {file}:\n\n{values.as_written(content)}" for file, content in contents.items()]
            if not name and "content" not in item and not any("." in file or "/" in file for file in item):
                cure = "Give it as its path, or as {path: name, content: text}."
                raise case.error(f"one of `files` cannot be read. Its keys are {values.keys_found(item)}. {cure}")
            if contents:
                continue
            item = name
        names.append(values.as_text(item, case, "files").replace("\\", "/"))
    return names, pasted
