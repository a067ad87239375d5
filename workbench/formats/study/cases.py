"""Builds cases and their criteria from mappings in the study file's own keys."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from workbench.criteria.build import build_criterion, criterion_fields
from workbench.criteria.checks import CHECKS
from workbench.criteria.text_checks import any_of
from workbench.domain.cases import CANNOT_RUN, Case, Criterion
from workbench.domain.digest import digest
from workbench.domain.errors import StudyError
from workbench.domain.scalars import suggestion, typed
from workbench.domain.variables import PLACEHOLDER, as_lines, placeholders, with_variables
from workbench.formats import values
from workbench.formats.documents import Fields
from workbench.formats.files import MAX_CASES, TOO_MANY_CASES, read_bytes, read_text, refuse_secrets, visible_files
from workbench.formats.study.conversations import read_turns
from workbench.user_files.confine import confine

CASE_KEYS = ("id", "input", "input_file", "expected", "answers", "tags", "criteria", "variables", "files", "replies")
EXPECTED_ID = "expected-output"


def expected_criterion(expected: str) -> dict[str, str]:
    """The criterion of a case that has only an expected answer."""
    question = (
        f"Does the output agree in substance with this expected answer, or description of one? {expected.strip()}"
    )
    return {"id": EXPECTED_ID, "judge": question, "description": "Agrees with the case's expected output."}


@dataclass
class CaseReader:
    folder: Path
    skill: Path
    template: str | None = None
    draft: bool = False
    foreign: bool = False  # the cases are in another tool's project, so they may name no code and no outside file
    instructions: str = ""  # the skill's
    skill_holds_prompts: bool = False  # it is a promptfoo file of several prompts
    leave_out_unrunnable: bool = False
    shared: tuple[Criterion, ...] = ()
    notes: list[str] = field(default_factory=list)
    missing: dict[Path, str] = field(default_factory=dict)  # a problem for each fixture, however many cases need it
    used: set[Path] = field(default_factory=set)  # every file that the study has read
    triggers: list[Any] = field(default_factory=list)  # trigger queries found among the cases
    _built: dict[str, Criterion] = field(default_factory=dict)

    def criteria(self, items: list[Any], parent: Fields) -> tuple[Criterion, ...]:
        found: dict[str, Criterion] = {}
        for item in items:
            fields = parent.adopt(_criterion_mapping(item, parent), "criteria")
            criterion = self._criterion(fields)
            if criterion.id in found:
                raise fields.error(f"the criterion id `{criterion.id}` is used twice. Give each its own `id`.", "id")
            found[criterion.id] = criterion
        return tuple(found.values())

    def cases(self, rows: list[Fields]) -> tuple[Case, ...]:
        if len(rows) > MAX_CASES:
            raise rows[MAX_CASES].error(TOO_MANY_CASES)
        cases, places = [], dict[str, Fields]()
        for number, row in enumerate(rows, 1):
            case = self._case(row, number)
            if case.id in places:
                first = places[case.id].place("id")
                raise row.error(f"the case id `{case.id}` is also at {first}. Give each its own.", "id")
            places[case.id] = row
            cases.append(case)
        given = {name for case in cases for name in case.skill_values}
        for case in () if self.draft else cases:
            if lacking := given - case.skill_values.keys():
                problem = f"the skill uses {{{{{min(lacking)}}}}}, which case `{case.id}` lacks."
                raise places[case.id].error(f"{problem} Add it under `variables`, or as a column.")
        return tuple(cases)

    @cached_property
    def in_skill(self) -> list[str]:
        """The names of the skill's placeholders."""
        return placeholders(self.instructions)

    @property
    def checks_expected(self) -> bool:
        return any(map(_needs_expected, self.shared))

    def _criterion(self, fields: Fields) -> Criterion:
        if CANNOT_RUN in fields:
            reason = f"This assertion cannot run here: {fields[CANNOT_RUN]}."
            given = typed(fields.get("weight"))
            weight = given if isinstance(given, int | float) and given > 0 else 1.0
            description = fields.get("description") or reason
            return Criterion(str(fields.get("id")), CANNOT_RUN, reason, weight, description=description)
        key = repr(fields) + repr(typed(fields))  # thousands of cases often repeat a few criteria
        if key not in self._built:
            with values.placed(fields, label=f"criterion `{fields['id']}`: " if fields.get("id") else "criterion: "):
                self._built[key] = criterion = build_criterion(fields, None if self.foreign else self.folder)
            if criterion.kind in CHECKS and re.search("^[“‘].+[”’]$|'[“‘][^']+[”’]'", str(criterion.argument)):
                cure = "If they are only meant to quote it, type straight ones."
                self.notes.append(
                    f"{fields.place()}: `{criterion.id}` takes the curly quotes as part of its text. {cure}"
                )
            if criterion.kind == "python":
                self.used.add(self.folder / criterion.argument.partition(":")[0])
        return self._built[key]

    def _case(self, row: Fields, number: int) -> Case:
        values.refuse_unknown(row, CASE_KEYS, "a case")
        name = (values.text_of(row, "id") or "").strip() or f"case-{number}"
        given = values.mapping_of(row, "variables")
        variables = {
            str(key): "" if value is None else values.as_text(value, given, key) for key, value in given.items()
        }
        history, text = self._input(row)
        offered = {"input": text, **variables} if text else variables
        rendered = self._render(row, name, offered)
        skill_values = {key: offered[key] for key in self.in_skill if key in offered}
        if not text.strip():
            text = as_lines(skill_values) if rendered is None else rendered
            if not text or not variables:
                raise row.error(f"case `{name}` has no input. Give it `input` or `input_file`.", "input")
        elif rendered is None and variables:
            rendered = with_variables(text, variables)
        own = self.criteria(values.list_of(row, "criteria"), row)
        expected = _expected(row, by_code=self.checks_expected or any(map(_needs_expected, own)))
        files, source = self._files(row, name)
        return Case(
            id=name,
            input=text,
            criteria=self._all_criteria(row, name, own, expected),
            rendered=None if rendered == text else rendered,
            history=tuple({**turn, "content": with_variables(turn["content"], variables)} for turn in history),
            expected=expected,
            tags=values.texts_of(row, "tags"),
            variables=variables,
            files=files,
            replies=typed(values.mapping_of(row, "replies")),
            source=source,
            skill_values=skill_values,
        )

    def _all_criteria(
        self, row: Fields, name: str, own: tuple[Criterion, ...], expected: str | None
    ) -> tuple[Criterion, ...]:
        if twice := {criterion.id for criterion in own} & {criterion.id for criterion in self.shared}:
            cure = "Give one of them another `id`."
            raise row.error(f"case `{name}` repeats the study's criterion id `{min(twice)}`. {cure}", "criteria")
        criteria = self.shared + own
        for criterion in criteria:
            if expected is None and _needs_expected(criterion):
                raise row.error(f"case `{name}` has no `expected`, which criterion `{criterion.id}` needs. Add it.")
        if self.draft or any(criterion.kind != CANNOT_RUN for criterion in criteria):
            return criteria
        if expected is not None:
            return (*criteria, build_criterion(expected_criterion(expected)))
        if criteria:
            return criteria
        cure = "Add `criteria` to the study or the case, or draft them with `workbench draft`."
        cure = " ".join([cure, *(note for note in self.notes if "are not used" in note)])
        raise row.error(f"case `{name}` has no criteria and no expected answer, so nothing can score it. {cure}")

    def _input(self, row: Fields) -> tuple[tuple[dict[str, str], ...], str]:
        if values.first_key(row, "input_file"):
            if values.first_key(row, "input"):
                raise row.error("a case has both `input` and `input_file`. Keep one.", "input_file")
            self.used.add(path := values.path_of(row, "input_file", self.folder, confined=self.foreign))
            return (), read_text(refuse_secrets(path.resolve())).strip("\n")
        if not isinstance(row.get("input"), list | tuple):
            return (), "" if row.get("input") is None else values.as_text(row["input"], row, "input")
        turns = read_turns(row["input"], row, self.notes)
        if not turns or turns[-1]["role"] != "user":
            raise row.error("a conversation has to end with the user's turn. Add one.", "input")
        return tuple(turns[:-1]), turns[-1]["content"]

    def _render(self, row: Fields, name: str, variables: Mapping[str, str]) -> str | None:
        if self.template is None:
            return None
        wanted = PLACEHOLDER.findall(self.template)
        if missing := [key for key in wanted if key not in variables]:
            cure = "Give it `input`." if missing[0] == "input" else "Add it under `variables`, or as a column."
            raise row.error(f"the template uses {{{{{missing[0]}}}}}, which case `{name}` lacks. {cure}")
        if "input" in variables and "input" not in wanted:
            raise row.error(f"the template leaves out the input of case `{name}`. Put {{{{input}}}} in `template`.")
        return with_variables(self.template, variables)

    def _files(self, row: Fields, name: str) -> tuple[tuple[str, ...], str]:
        names, contents = [], []
        for given in values.texts_of(row, "files"):
            with values.placed(row, "files", f"case `{name}`: "):
                path = refuse_secrets(confine(self.folder, given))
                if path == self.folder:
                    raise StudyError("`files` names the study's whole folder. Name the files that the case needs.")
                if Path(row.file).resolve().is_relative_to(path):
                    raise StudyError(f"`{given}` would show the model the cases' answers. Name only the fixtures.")
                names.append(path.relative_to(self.folder).as_posix())
                if not path.exists():
                    problem = f"{row.place('files')}: case `{name}` needs {given}, which is missing from {self.folder}."
                    self.missing.setdefault(path, f"{problem} Add it, or take it out of `files`.")
                    continue
                for file in visible_files(path) if path.is_dir() else [path]:
                    relative = file.relative_to(self.folder)
                    content = read_bytes(refuse_secrets(confine(self.folder, relative)))
                    contents.append((relative.as_posix(), digest(content)))
        return tuple(names), digest(contents) if contents else ""


def _expected(row: Fields, *, by_code: bool) -> str | None:
    """`by_code`: a check will look for it in the output, so a list must not be taken for its text."""
    if answers := [answer for answer in values.texts_of(row, "answers") if answer.strip()]:
        if values.first_key(row, "expected"):
            raise row.error("a case has both `expected` and `answers`. Keep one.", "answers")
        return any_of(answers)
    given = row.get("expected")
    if not isinstance(given, list | tuple):
        return text if (text := values.text_of(row, "expected")) and text.strip() else None
    if not by_code or not given or any(isinstance(item, Mapping | list) for item in given):
        return values.as_written(given)
    if len(given) == 1:
        return values.as_written(given[0])
    cure = "If any one of them is right, name it `answers`. If the output should be this list, write it as one text."
    raise row.error(f"the expected answer is a list. {cure}", "expected")


def expected_is_unused(case: Case) -> bool:
    """Of a case that has both an expected answer and criteria."""
    blind = [criterion.kind in CHECKS and not _needs_expected(criterion) for criterion in case.criteria]
    # promptfoo puts the answer into a check, as {{expected}}.
    return bool(case.expected and blind and all(blind) and all(case.expected != c.argument for c in case.criteria))


def _needs_expected(criterion: Criterion) -> bool:
    return criterion.kind in CHECKS and CHECKS[criterion.kind].needs_expected


def _criterion_mapping(item: Any, parent: Fields) -> Mapping[str, Any]:
    if isinstance(item, Criterion):
        return criterion_fields(item)
    if isinstance(item, str):
        if item not in CHECKS and re.fullmatch(r"[a-z]+(_[a-z]+)+( \S+)?", item.strip()):
            cure = f"{suggestion(item.split()[0], CHECKS)} One with a value is written as {{max_words: 40}}."
            raise parent.error(f"the criterion `{item}` is neither a question nor a check. {cure}", "criteria")
        return {item: True} if item in CHECKS else {"judge": item}
    if not isinstance(item, Mapping):
        raise parent.error("each criterion is a question, or keys such as {id: short, max_words: 40}.", "criteria")
    return item
