"""Writes approved criteria, cases and edits into a study's own files."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from workbench.criteria.build import criterion_fields, default_id
from workbench.domain.cases import Criterion
from workbench.domain.errors import StudyError
from workbench.domain.redaction import redact
from workbench.domain.spec import StudySpec
from workbench.formats import values, yaml_edits
from workbench.formats.documents import Fields, read_document
from workbench.formats.files import read_exact_text, read_text
from workbench.formats.load import CONTENT_KEYS, load_spec
from workbench.formats.sources import STUDY_FILES, given_rows, open_study
from workbench.formats.study.cases import CaseReader
from workbench.formats.study.prose import APPROVED_FILE
from workbench.formats.study.skill_file import find_file
from workbench.store.swap import replace_content

_YAML = (".yaml", ".yml")


class StudyFile:
    """The study as it is on disk now. One that has no study.yaml yet gets one at its first change."""

    def __init__(self, spec: StudySpec, overrides: Mapping[str, Any] | None = None) -> None:
        self.spec, self._opened = spec, open_study(spec.path)
        self._keys = self._opened.study
        self.template = values.text_of(Fields({**self._keys, **(overrides or {})}, spec.path), "template")
        self.unsaved = self._to_keep(overrides or {})  # written at the first change
        self._keys.update(self.unsaved)
        self.path = spec.path if self._opened.is_study_file else spec.folder / STUDY_FILES[0]
        holder = self._keys
        if file := self._named_file("criteria"):
            document: Any = read_document(file) if file.exists() else None
            keyed = isinstance(document, Fields) and "criteria" in document
            holder = document if keyed else Fields({"criteria": document}, file)
        self._written = values.list_of(holder, "criteria")
        self.shared = self.reader().criteria(self._written, holder)

    def reader(self, shared: Sequence[Criterion] = ()) -> CaseReader:
        skill = self.spec.skill
        return CaseReader(
            self.spec.folder, skill.path, self.template, draft=True, instructions=skill.body, shared=tuple(shared)
        )

    def beside(self, name: str, suffix: str) -> Path:
        """A file of this study's own, in a folder that may hold several studies."""
        own = "" if self.path.name.lower() in STUDY_FILES else f"-{self.path.stem}"
        return self.spec.folder / f"{name}{own}{suffix}"

    def change(
        self,
        criteria: Mapping[str, Criterion | None] | None = None,
        cases: Sequence[Mapping[str, Any]] = (),
        edits: Sequence[Mapping[str, Any]] = (),
        keys: Mapping[str, Any] | None = None,
    ) -> StudySpec:
        """All or nothing. In `criteria`, an id that the study has is replaced, and None deletes it."""
        criteria = criteria or {}
        texts = self._first_texts()

        def edit(path: Path, key: str, changed: Mapping[int, Any], added: Sequence[Mapping[str, Any]]) -> None:
            if changed or added:
                texts[path] = yaml_edits.edit_list(texts.get(path) or _editable_text(path), key, changed, added)

        places = {criterion.id: index for index, criterion in enumerate(self.shared)}
        changed = {
            places[name]: each and self._changed(places[name], each)
            for name, each in criteria.items()
            if name in places
        }
        added = [criterion_fields(each) for name, each in criteria.items() if each and name not in places]
        edit(self._named_file("criteria") or self.path, "criteria", changed, added)
        edit(*self._place_for_cases(), {}, cases)
        edit(self._named_file("first_edits") or self.path, "first_edits", {}, edits)
        for key, value in (keys or {}).items():
            texts[self.path] = yaml_edits.set_key(texts[self.path], key, value)
        wanted = [each for each in ({c.id: c for c in self.shared} | dict(criteria)).values() if each]
        ran_before = self._can_run(self.spec.path)
        with _all_or_nothing(texts):
            spec = load_spec(self.path, draft=not ran_before)
            if list(StudyFile(spec).shared) != wanted:
                raise StudyError(f"{self.path} is laid out in a way that cannot be edited here. Change it by hand.")
        return spec

    def relative(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.spec.folder)).as_posix()

    def _to_keep(self, overrides: Mapping[str, Any]) -> dict[str, Any]:
        """A new study keeps all that it was opened with, and any other the content that it lacks. Never a key."""
        kept = {}
        for key, value in overrides.items():
            if self._opened.is_study_file and (key not in CONTENT_KEYS or self._keys.get(key)):
                continue
            if key == "cases" and hasattr(value, "columns"):
                value = given_rows(Fields({key: value}, "The arguments"), self.reader())
            if key in CONTENT_KEYS and isinstance(value, str | Path) and values.exists(Path(value)):
                value = self.relative(Path(value).absolute())
            with suppress(TypeError):  # a function cannot be written down
                if (written := json.dumps(value, ensure_ascii=False)) == redact(written):
                    kept[key] = value
        return kept

    def _changed(self, place: int, criterion: Criterion) -> dict[str, Any]:
        """The criterion as its owner wrote it, but for the values that differ."""
        written, old, new = self._written[place], criterion_fields(self.shared[place]), criterion_fields(criterion)
        if not isinstance(written, Mapping):
            return new
        kept = {key: value for key, value in written.items() if key in new or key not in old}
        fields = kept | {key: value for key, value in new.items() if value != old.get(key)}
        return fields if default_id(fields) == criterion.id else fields | {"id": kept.get("id") or criterion.id}

    def _first_texts(self) -> dict[Path, str]:
        if self._opened.is_study_file:
            text = _editable_text(self.path)
            for key, value in self.unsaved.items():
                text = yaml_edits.set_key(text, key, value)
            return {self.path: text}
        if existing := find_file(self.spec.folder, *STUDY_FILES):
            raise StudyError(f"{existing} is this folder's study, and is never overwritten. Open that study instead.")
        if self._opened.skill_alone:
            raise StudyError(f"{self.spec.path} belongs to another tool. Make a study with `workbench init --skill`.")
        named = {key: self.relative(Path(path)) for key, path in self._keys.items() if key not in self.unsaved}
        texts = {self.path: yaml_edits.dump(named | self.unsaved)}
        approved = self.spec.path.parent / APPROVED_FILE  # it is looked for beside the study's file
        if approved.exists() and not (self.spec.folder / APPROVED_FILE).exists():
            texts[self.spec.folder / APPROVED_FILE] = read_text(approved)
        return texts

    def _named_file(self, key: str) -> Path | None:
        name = self._keys.get(key)
        return self.spec.folder / Path(name).expanduser() if isinstance(name, str | Path) and name else None

    def _place_for_cases(self) -> tuple[Path, str]:
        """A table, or another tool's file, is left as it is."""
        file = self._named_file("cases")
        if file and not file.exists() and file.suffix.lower() in _YAML:
            return file, "cases"
        inline = not file and (self._keys.get("cases") or not self.spec.cases)
        return self.path, "cases" if inline else "extra_cases"

    @staticmethod
    def _can_run(path: Path) -> bool:
        try:
            load_spec(path)
        except StudyError:
            return False
        return True


def write_text(path: Path, text: str) -> None:
    """With the line ends and the byte-order mark that the file already has."""
    before = read_exact_text(path) if path.exists() else ""
    mark = "\ufeff" if before.startswith("\ufeff") else ""
    path.touch()
    replace_content(path, (mark + (text.replace("\n", "\r\n") if "\r\n" in before else text)).encode())


def _editable_text(path: Path) -> str:
    if path.suffix.lower() not in _YAML:
        raise StudyError(f"{path} cannot be edited here. Rename it to end in .yaml, and correct any path to it.")
    return read_text(path) if path.exists() else ""


@contextmanager
def _all_or_nothing(texts: Mapping[Path, str]) -> Iterator[None]:
    before = {path: path.read_bytes() if path.exists() else None for path in texts}
    written = []
    try:
        for path, text in texts.items():
            if before[path] is None or read_text(path) != text:
                written.append(path)
                write_text(path, text)
        yield
    except BaseException as error:
        for path in written:
            if (content := before[path]) is None:
                path.unlink(missing_ok=True)
            else:
                replace_content(path, content)
        if isinstance(error, StudyError):
            raise StudyError(f"Nothing was saved, because the study would not load: {error}") from None
        raise
