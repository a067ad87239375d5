"""Reads promptfoo's tests, from a configuration, a list of tests or a table."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from workbench.criteria.build import default_id
from workbench.domain.scalars import is_null, typed
from workbench.domain.variables import PLACEHOLDER, as_lines, placeholders, with_variables
from workbench.formats import values
from workbench.formats.documents import Fields, read_document
from workbench.formats.files import MAX_CASES, TOO_MANY_CASES, read_text, refuse_secrets
from workbench.formats.other_tools.promptfoo_assertions import KINDS, checks, from_row
from workbench.formats.other_tools.promptfoo_prompts import (
    FILE,
    as_variables,
    fill,
    needs_nunjucks,
    prompt_file,
    prompt_texts,
)
from workbench.formats.other_tools.translation import Translation, tags_under, unrunnable
from workbench.formats.study.cases import CaseReader
from workbench.formats.study.records import OTHER_NAMES, is_case_column
from workbench.formats.tables.read import DATA_SUFFIXES, TABLE_SUFFIXES, read_data
from workbench.formats.values import plain_name
from workbench.user_files.confine import confine

_READ_OF_CONFIG = ("tests", "defaultTest", "prompts", "description", "assertionTemplates")
_READ = ("description", "vars", "assert", "options", "metadata")
_READ_OF_ASSERTION = ("type", "value", "weight", "metric")
_CODE = re.compile(r"\.(py|[cm]?js|ts|rb)(:\w+)?$")
_TESTS_FILE = re.compile(rf"\S+({'|'.join(map(re.escape, DATA_SUFFIXES))})")


def looks_like_promptfoo(document: Any) -> bool:
    is_config = isinstance(document, dict) and "tests" in document

    def is_test(test: Any) -> bool:
        if isinstance(test, str):
            return test.startswith(FILE) or (is_config and bool(_TESTS_FILE.fullmatch(test)))
        return isinstance(test, dict) and any(key in ("vars", "assert") or key.startswith("__") for key in test)

    tests = document["tests"] if is_config else document
    has_default = isinstance(document, dict) and "defaultTest" in document
    return has_default or any(map(is_test, tests if isinstance(tests, list) else [tests]))


class Suite(Translation):
    def __init__(self, document: Any, path: Path, reader: CaseReader) -> None:
        """`document` is a configuration, or a list of tests or table rows."""
        super().__init__(path, reader)
        is_config = isinstance(document, Fields) and not {"tests", "defaultTest"}.isdisjoint(document)
        self.config = config = document if is_config else Fields({"tests": document}, path)
        self.base = path.resolve().parent
        self.root = reader.folder if self.base.is_relative_to(reader.folder) else self.base
        self.skip(key for key in config if key not in _READ_OF_CONFIG)
        self._template_is_whole_request = bool(reader.template and "input" not in PLACEHOLDER.findall(reader.template))
        file = prompt_file(config, self.base)
        self._prompt_is_skill = bool(file and file.resolve() == reader.skill.resolve())
        prompt = self._prompt(file)
        self.prompt = "" if reader.template else prompt
        if self._prompt_is_skill and needs_nunjucks(reader.instructions):
            self.note("the prompt's Nunjucks filters and blocks are sent as written. Use plain {{variables}}.")

    def rows(self) -> list[Fields]:
        default = self._mapping(self.config, "defaultTest")
        rows: list[Fields] = []
        for test in self._tests(self.config, frozenset()):
            self.skip(key for key in (*default, *test) if key not in _READ)
            for variables in self._variables(default, test, MAX_CASES - len(rows)):
                rows.append(self._row(default, test, variables))
        names = Counter(row["id"] for row in rows)
        for number, row in enumerate(rows, 1):
            if not row["id"] or names[row["id"]] > 1:
                row["id"] = f"{row['id'] or 'case'}-{number}"
        given = {name for row in rows for name in row["variables"]} & {*self.reader.in_skill}
        for row in rows:  # promptfoo shows nothing for a variable that a test lacks
            row["variables"] = dict.fromkeys(given, "") | row["variables"]
        self.note_skipped()
        return self.scorable(rows, "Add an assertion such as contains or llm-rubric.")

    def _mapping(self, holder: Fields, key: str) -> Fields:
        """Given in place, or in a file."""
        return values.mapping_of(holder.adopt({key: self._load(holder.get(key), holder)}), key)

    def _file(self, reference: str, holder: Fields) -> Path:
        with values.placed(holder):
            path = refuse_secrets(confine(self.root, self.base / reference.removeprefix(FILE)))
        self.reader.used.add(path)
        return path

    def _load(self, value: Any, holder: Fields) -> Any:
        """What a file:// reference holds. Any other value is itself."""
        if not isinstance(value, str) or not value.startswith(FILE):
            return value
        path = self._file(value, holder)
        if _CODE.search(path.name):
            raise holder.error(f"{value} is code that makes a value, which cannot run here. Write the value out.")
        is_document = path.suffix in (".json", ".yaml", ".yml")
        return read_document(path, self.reader.notes) if is_document else read_text(path).strip()

    @cached_property
    def _prompted(self) -> set[str]:
        """The variables that any of the configuration's prompts uses."""
        file = prompt_file(self.config, self.base)
        tags = re.findall(r"\{[{%][^{}]*\}", read_text(file) if file else str(self.config.get("prompts")))
        return {word for tag in tags for word in (tag.strip("{} "), *re.findall(r"\w+", tag))}

    def _prompt(self, file: Path | None) -> str:
        first, *others = prompt_texts(self.config, self.base) or [""]
        if others and file:
            self.reader.skill_holds_prompts = self._prompt_is_skill
            self.reader.used.add(file)  # or the target would read the others as a reference
            self.note(f"its prompt file holds {len(others) + 1} prompts, and only the first is used.")
        if not self.reader.skill.exists():
            self.note("its prompt is the message, and the skill starts empty. To give one, put a SKILL.md beside it.")
        return first

    def _tests(self, holder: Fields, opened: frozenset[Path]) -> list[Fields]:
        tests = []
        for item in values.list_of(holder, "tests"):
            if isinstance(item, Mapping):
                test = holder.adopt(item)
                tests.append(from_row(test) if any(key.startswith("__") for key in test) else test)
                continue
            pattern = self._file(values.as_text(item, holder, "tests"), holder)
            wanted = re.sub(r"(?<=[^/])\*\*+|\*\*+(?!/)", "*", pattern.relative_to(self.root).as_posix())
            matches = sorted(self.root.glob(wanted)) if "*" in wanted else []
            for file in (self._file(str(match), holder) for match in matches or [pattern]):
                if file in opened or len(opened) > 4:
                    raise holder.error(
                        f"{item} names files of tests in a circle, or too deep. List the tests directly."
                    )
                tests += self._tests(Fields({"tests": self._read_tests(file)}, file), opened | {file})
                if len(tests) > MAX_CASES:
                    raise holder.error(TOO_MANY_CASES)
        return tests

    def _read_tests(self, file: Path) -> Any:
        data = read_data(file, lambda name: is_case_column(name, self.prompt), self.reader.notes)
        if file.suffix.lower() in TABLE_SUFFIXES:
            return [from_row(row) for row in data]
        return data.get("tests", data) if isinstance(data, dict) else data

    def _variables(self, default: Fields, test: Fields, room: int) -> list[dict[str, str]]:
        """A variable that is a list of texts makes a case for each, as in promptfoo."""
        given: dict[str, Any] = {}
        for source in (default, test):
            given |= self._mapping(source, "vars")
        expand = not typed(self._options(default, test).get("disableVarExpansion"))
        choices = [
            value if expand and isinstance(value, list) and value and isinstance(typed(value[0]), str) else [value]
            for value in given.values()
        ]
        if math.prod(map(len, choices)) > room:
            raise test.error(TOO_MANY_CASES)
        loaded = [[self._load(value, test) for value in each] for each in choices]
        wanted = placeholders(f"{self.prompt} {self.reader.template} {self.reader.instructions} {default} {test}")
        wanted += placeholders(str(self.config.get("assertionTemplates")))
        return [as_variables(dict(zip(given, each, strict=True)), wanted, test) for each in itertools.product(*loaded)]

    def _options(self, default: Fields, test: Fields) -> dict[str, Any]:
        return {**values.mapping_of(default, "options"), **values.mapping_of(test, "options")}

    def _row(self, default: Fields, test: Fields, variables: dict[str, str]) -> Fields:
        options = self._options(default, test)
        known: tuple[str, ...] = ("disableVarExpansion", "disableDefaultAsserts", "transform", "postprocess")
        known += () if self._template_is_whole_request else ("prefix", "suffix")
        self.skip(f"options.{key}" for key in options if key not in known)
        sources = [test] if typed(options.get("disableDefaultAsserts")) else [default, test]
        asserts = [each for source in sources for each in self._asserts(source)]
        transformed = bool(options.get("transform") or options.get("postprocess"))
        criteria = [criterion for each in asserts for criterion in self._criteria(each, variables, transformed)]
        criteria = self.counted(criteria)
        answers = [name for name in variables if plain_name(name) in (*OTHER_NAMES["expected"], "reference")]
        text = self._input(test, variables, asserts, answers)
        metadata = values.mapping_of(test, "metadata")
        return test.adopt(
            {
                "id": " ".join((values.text_of(test, "description") or "").split()),
                "input": f"{options.get('prefix') or ''}{text}{options.get('suffix') or ''}" if text else "",
                "variables": self._offered(variables, answers),
                "expected": variables[answers[0]] if answers else None,
                "tags": tags_under(metadata, metadata),
                "criteria": self.with_distinct_ids(criteria),
            }
        )

    def _offered(self, variables: dict[str, str], answers: list[str]) -> dict[str, str]:
        """The variables for the study's template and the skill. The skill gets an answer only if promptfoo's would."""
        spelt = {plain_name(name): name for name in variables} | {name: name for name in variables}
        used = {name: spelt.get(name) or spelt.get(plain_name(name)) for name in self.reader.in_skill}
        in_template = placeholders(self.reader.template or "")
        offered = (variables if self.reader.template else {}) | {
            name: variables[own] for name, own in used.items() if own
        }
        hidden = {name for name, own in used.items() if own in answers and not self._prompt_is_skill}
        return {name: text for name, text in offered.items() if name not in hidden or name in in_template}

    def _input(self, test: Fields, variables: dict[str, str], asserts: list[Fields], answers: list[str]) -> str:
        if self._template_is_whole_request:
            return ""
        is_plain = not self._prompt_is_skill and not needs_nunjucks(self.prompt, variables)
        if is_plain and (placeholders(self.prompt) or not self.reader.skill.exists()):
            return fill(self.prompt, variables, test)
        # A part, such as user.name, is sent within its whole.
        variables = {name: text for name, text in variables.items() if not _is_part(name, variables)}
        # With no prompt to say which variables are the request, one that an assertion uses may be the answer.
        checked = {name for each in asserts for name in PLACEHOLDER.findall(str(each.get("value")))}
        held = {*answers, *(name for name in checked if plain_name(name) not in OTHER_NAMES["input"])}
        held = set(variables) - self._prompted if self._prompted & set(variables) else held
        placed = set(PLACEHOLDER.findall(self.reader.template or "")) - {"input"}
        sent = {name: value for name, value in variables.items() if name not in held | placed}
        has_request = any((variables if self._prompt_is_skill else sent).values())
        if not has_request and self.prompt and "{{" not in self.prompt and not needs_nunjucks(self.prompt):
            return self.prompt
        if self.config.get("prompts") and not self._prompt_is_skill and not self.reader.template:
            self.note("`prompts` is not one plain text with {{variables}}, so it is not used. Set `template` instead.")
        sent = sent or variables
        if unsent := [name for name in variables if name not in (*sent, *placed, *answers, *self.reader.in_skill)]:
            self.note(f"these variables are not sent, as they may hold the answer: {', '.join(unsent)}.")
        if len(sent) == 1:
            return next(iter(sent.values()))
        if sent:
            self.note(f"the variables {', '.join(sent)} are sent as `name: value` lines. Set `template` to word them.")
        return as_lines(sent)

    def _asserts(self, holder: Fields) -> list[Fields]:
        found = []
        for each in values.mappings_of(holder, "assert", "{type: contains, value: text}"):
            if "$ref" in each:
                templates = values.mapping_of(self.config, "assertionTemplates")
                each = values.mapping_of(templates, str(each["$ref"]).removeprefix("#/assertionTemplates/")) or each
            is_plain_set = each.get("type") == "assert-set" and "threshold" not in each and "$ref" not in str(each)
            found += self._asserts(each) if is_plain_set else [each]
            if is_plain_set:
                self.skip(f"{key} (of an assert-set)" for key in each if key not in ("type", "assert"))
        return found

    def _criteria(self, given: Fields, variables: dict[str, str], transformed: bool) -> list[Fields]:
        name = values.text_of(given, "type")
        if not name:
            raise given.error(f"an assertion has no `type`. Its keys are {values.keys_found(given)}. Add one.")
        plain = name.removeprefix("not-")
        if obstacle := "after options.transform" if transformed else _obstacle(name, given, variables):
            return [unrunnable(given, name if obstacle == name else f"{name} {obstacle}")]
        self.skip(f"{key} (of an assertion)" for key in given if key not in _READ_OF_ASSERTION)
        value = self._load(given.get("value"), given)
        shared = {"ignore_case": True} if plain.startswith("icontains") else {}
        shared |= {"negate": True} if plain != name else {}
        shared |= {"weight": given["weight"]} if "weight" in given else {}
        criteria = []
        filled = checks(plain, fill(value, variables, given), given)
        for check, unfilled in zip(filled, filled if "json" in plain else checks(plain, value, given), strict=True):
            # Named before its variables are filled, so a default assertion is one criterion across cases.
            label = values.text_of(given, "metric") or default_id(unfilled | shared)
            criteria.append(given.adopt({"id": label, **check, **shared}))
        return criteria


def _is_part(name: str, variables: Mapping[str, str]) -> bool:
    whole = re.split(r"[.\[]", name)[0]
    return whole != name and whole in variables


def _obstacle(name: str, given: Fields, variables: Mapping[str, str]) -> str | None:
    """What keeps an assertion from running: its type, or something that it has."""
    plain, value = name.removeprefix("not-"), given.get("value")
    if plain not in KINDS or name == "not-word-count":
        return name
    if "transform" in given:
        return "with transform"
    if str(value).startswith(FILE) and _CODE.search(str(value)):
        return "with code for its value"
    if needs_nunjucks(str(value), variables):
        return "with a template filter"
    if "json" not in plain and (is_null(value) or (plain != "equals" and not with_variables(str(value), variables))):
        return "with no value"
    return None
