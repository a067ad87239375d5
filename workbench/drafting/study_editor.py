"""Where a study's criteria and cases are edited and approved. The editor and the command both call this."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from workbench.criteria.build import criterion_fields
from workbench.domain.cases import Case, Criterion
from workbench.domain.digest import digest
from workbench.domain.edits import Edit
from workbench.domain.errors import StudyError
from workbench.domain.scalars import suggestion
from workbench.drafting.draft_file import SECTIONS, DraftFile, draft_path
from workbench.drafting.history_file import History, deletion
from workbench.drafting.paid_calls import PaidCalls
from workbench.drafting.shown import ShownReview
from workbench.drafting.study_file import StudyFile
from workbench.formats.documents import Fields
from workbench.formats.files import read_bytes
from workbench.formats.load import CONTENT_KEYS, EDIT_KEYS, load_spec
from workbench.formats.logs.complaints import Complaints
from workbench.formats.study import prose
from workbench.formats.study.cases import EXPECTED_ID
from workbench.models import catalogue
from workbench.study import Study
from workbench.tasks.drafting import draft_review, forms, readable
from workbench.tasks.drafting.draft_review import Samples
from workbench.tasks.drafting.drafts import claim_id, stamp, with_free_id
from workbench.tasks.drafting.log_cases import FROM_LOGS
from workbench.tasks.drafting.rulebook import Rulebook
from workbench.tasks.drafting.sample_cache import SampleCache
from workbench.tasks.drafting.sample_choice import choose_samples

SAMPLES = 6
LOCAL_SAMPLES = 4


class StudyEditor:
    """Every change goes to the draft file at once, so none is lost. Only `approve` touches the study."""

    def __init__(
        self, study: Study, name: str | None = None, *, samples: int | None = None, progress: bool = False
    ) -> None:
        study = _as_saved(study)
        self._overrides = study.overrides
        self.paid = PaidCalls(study, name, progress=progress)
        local = catalogue.abilities(study.spec.settings.models.for_role("judge")).local
        self._sample_size = whole_number("samples", samples) or (LOCAL_SAMPLES if local else SAMPLES)
        self.notes: list[str] = []  # what went wrong in the latest drafting
        self.lock = threading.RLock()  # the editor changes drafts while a model writes others
        self.file, self.rulebook = StudyFile(study.spec, self._overrides), Rulebook(study.spec)
        self._draft: tuple[object, DraftFile] | None = None

    @property
    def study(self) -> Study:
        return self.paid.study

    @property
    def cache(self) -> SampleCache:
        return self.paid.cache

    def draft_file(self) -> DraftFile:
        """Read again only if a file has changed, since cases from logs are long."""
        with self.lock:
            path = draft_path(self.file)
            state = (self.file, read_bytes(path) if path.exists() else None, self.history().diagnoses)
            if self._draft is None or self._draft[0] != state:
                self._draft = state, DraftFile(self.file)
            return self._draft[1]

    def history(self) -> History:
        return History(self.file)

    def criteria(self) -> list[Criterion]:
        """Those for every case, as they would be with all drafts approved."""
        found = draft_review.entries(self.file.shared, self.study.spec, self.draft_file())
        return [criterion for criterion, state in found if state != "deleted"]

    def cases(self) -> list[Case]:
        """The study's, and then the drafted ones."""
        return [*self.study.spec.cases, *self.draft_file().cases.values()]

    def sample_cases(self) -> list[Case]:
        cases = self.cases()
        return choose_samples(cases, self._sample_size, self.cache.has_output, self._failed(cases))

    def samples(self) -> Samples:
        return [(case, output) for case in self.sample_cases() if (output := self.cache.output(case))]

    def review(self) -> ShownReview:
        """Free and quick. What the judge has not been asked yet shows as not tried."""
        with self.lock:
            cache, draft = self.cache, self.draft_file()
            failed = [(c.id, cache.output_error(c)) for c in self.sample_cases() if not cache.output(c)]
            notes = [*self.notes, *(f"Case {name} gave no output. {error}" for name, error in failed if error)]
            plan, shared = self.study.plan, self.file.shared
            review = draft_review.build_review(plan, shared, draft, self.rulebook, cache, self.samples(), notes)
            return ShownReview(**vars(review))

    def try_out(self) -> None:
        """Pay for whichever outputs and verdicts the review lacks."""
        self.paid.sample(self.sample_cases())
        self.paid.score(draft_review.questions(self.criteria(), self.draft_file(), self.samples()))

    def add(self, *new: Criterion | str) -> list[str]:
        """Each is a criterion, or a yes/no question. Returns their ids."""
        with self.lock:
            taken = {*self.study.spec.criteria, *(each.id for each in self.file.shared), *self.draft_file().ids}
            taken |= {criterion.id for case in self.draft_file().cases.values() for criterion in case.criteria}
            made = [with_free_id(forms.from_question(each) if isinstance(each, str) else each, taken) for each in new]
            self.write({"criteria": {criterion.id: criterion_fields(criterion) for criterion in made}})
            return [criterion.id for criterion in made]

    def add_for_rule(self, rule: str) -> list[str]:
        """A first criterion for a rule that nothing tests, to be sharpened."""
        plain = forms.from_question(forms.rule_question(rule), id=forms.short_id(rule), rule=rule)
        return self.add(readable.read_rule(rule) or readable.ask_rule(rule) or plain)

    def change(self, criterion: Criterion) -> None:
        """In place of the one with its id."""
        with self.lock:
            old = next((each for each in self.file.shared if each.id == criterion.id), None)
            fields = None if criterion == old else criterion_fields(criterion) | self._stamp(criterion.id)
            self.write({"criteria": {criterion.id: fields}, "delete": {criterion.id: None}})

    def delete(self, name: str) -> None:
        """A draft goes at once. A criterion of the study goes when that is approved."""
        with self.lock:
            mark = self._stamp(name)
            self.history().mark(*(deletion(each) for each in self.criteria() if each.id == name))
            self.write(
                {key: {name: None} for key in SECTIONS} | {"delete": {name: {"id": name, **mark} if mark else None}}
            )

    def undo(self, name: str) -> None:
        """Drop whatever is drafted under this id."""
        self.write({key: {name: None} for key in SECTIONS})

    def use_rewrite(self, name: str) -> list[str]:
        """Returns the ids of what now stands in its place."""
        with self.lock:
            card = next((card for card in self.review().cards if card.criterion.id == name and card.rewrite), None)
            if card is None:
                raise StudyError(f"No rewrite is on offer for `{name}`.")
            weight, rule = card.criterion.weight / len(card.rewrite), card.criterion.rule
            first, *others = (replace(each, weight=weight, rule=each.rule or rule) for each in card.rewrite)
            self.change(replace(first, id=name))
            return [name, *self.add(*others)]

    def add_case(self, text: str, expected: str = "") -> str:
        """One of the owner's own. Returns its id."""
        if not text.strip():
            raise StudyError("Write what a user would say.")
        with self.lock:
            name = claim_id(forms.short_id(text), {*self.draft_file().ids, *(case.id for case in self.cases())})
            self.change_case(
                name, id=name, input=text.strip(), **({"expected": expected.strip()} if expected.strip() else {})
            )
            return name

    def change_case(self, name: str, **fields: Any) -> None:
        """Of a conversation, `input` is the last turn."""
        with self.lock:
            old = self.draft_file().case_rows.get(name, {})
            if isinstance(old.get("input"), list) and isinstance(fields.get("input"), str):
                fields["input"] = [*old["input"][:-1], {"user": fields["input"]}]
            row = old | fields
            self.file.reader().cases([Fields(row, "The editor")])
            self.write({"cases": {name: row}})

    def change_edit(self, name: str, edit: Edit) -> None:
        if edit.find == edit.replace:
            raise StudyError("This change would change nothing. Write the new text, or delete the change.")
        self.write({"first_edits": {name: {"id": name, **edit_fields(edit)}}})

    def write(self, sections: Mapping[str, Mapping[str, Mapping[str, Any] | None]]) -> None:
        with self.lock:
            self.draft_file().write(sections)

    def approve(self, names: Iterable[str] | None = None, *, exact: Sequence[str] = ()) -> list[str]:
        """Move these drafts, or all, into the study. `exact` names offers of exact checks. Returns what moved."""
        with self.lock:
            self.file = StudyFile(self.study.spec, self._overrides)  # it may have been edited since
            draft = self.draft_file()
            chosen = draft.ids if names is None else list(dict.fromkeys(names))
            if not chosen and not exact:
                raise StudyError("Nothing awaits approval. Draft something first, with `workbench draft`.")
            if unknown := [name for name in chosen if name not in draft.ids]:
                raise StudyError(f"No draft has the id `{unknown[0]}`. {suggestion(unknown[0], draft.ids)}")
            if conflict := next(draft_review.conflicts(self.file.shared, draft, chosen), None):
                raise StudyError(f"Nothing was saved. {conflict}")
            spec = self.study.spec
            if chosen or self.file.unsaved:
                criteria = {n: draft.criteria.get(n) for n in draft.ids if n in chosen and n in draft.replaces}
                cases = [row for name, row in draft.case_rows.items() if name in chosen]
                edits = [edit_fields(edit) for name, edit in draft.edits.items() if name in chosen]
                carried = self._carried_over(criteria, draft)
                spec = self.file.change(criteria | carried, cases, edits)
                draft.write({key: dict.fromkeys(chosen) for key in SECTIONS})
                chosen += carried
            if exact:
                prose.approve(spec, exact)
            self._reopen(spec.path)
            return [*chosen, *exact]

    def set_key(self, key: str, value: str) -> None:
        with self.lock:
            self.file = StudyFile(self.study.spec, self._overrides)
            self._reopen(self.file.change(keys={key: value}).path)

    def _reopen(self, path: Path) -> None:
        self.history().mark(*(_saving(key, self._overrides[key]) for key in self.file.unsaved if key in CONTENT_KEYS))
        self._overrides = {}
        self.paid.reopen(load_spec(path, draft=True))
        self.file, self.rulebook = StudyFile(self.study.spec), Rulebook(self.study.spec)

    def _carried_over(self, criteria: Mapping[str, Criterion | None], draft: DraftFile) -> dict[str, Criterion]:
        """A case with no criteria is judged by its expected answer, which a first criterion would silently end."""
        cases, new = self.study.spec.cases, [each for each in criteria.values() if each]
        relied_on = any(case.expected and not case.criteria for case in cases)
        if not (relied_on and new) or any(c.id == EXPECTED_ID or c.kind.endswith("_expected") for c in new):
            return {}
        if EXPECTED_ID in draft.criteria:
            raise StudyError(f"Approve `{EXPECTED_ID}` as well, or the expected answers would no longer be checked.")
        return {EXPECTED_ID: readable.agrees_with_expected([*cases, *draft.cases.values()])}

    def _failed(self, cases: list[Case]) -> set[str]:
        """The ids of those that failed in a run, in the logs, or by a tag or a column such as `feedback`."""
        complaints = Complaints(self.study.spec.complaints)
        marks = {c.id: {**c.variables, "feedback tags": {t: t for t in c.tags}} for c in cases if c.variables or c.tags}
        for fields in marks.values():
            complaints.learn(fields)
        complained = {name for name, fields in marks.items() if complaints.is_complaint(fields)}
        return complained | {c.id for c in cases if c.fingerprint in self.cache.failed or FROM_LOGS in c.tags}

    def _stamp(self, name: str) -> dict[str, str]:
        return next(({"replaces": stamp(each)} for each in self.file.shared if each.id == name), {})


def _as_saved(study: Study) -> Study:
    """Opened as before its first save, it is the study that this made, with no arguments that went into it."""
    file = StudyFile(study.spec)
    made = file.path != study.spec.path and file.path.exists()
    path = (
        file.path if made and load_spec(file.path, draft=True).skill.path == study.spec.skill.path else study.spec.path
    )
    done = History(file).done if file.path.exists() else set()
    left = {key: value for key, value in study.overrides.items() if _saving(key, value) not in done}
    if path == study.spec.path and len(left) == len(study.overrides):
        return study
    return Study.load(path, study.runs_dir, True, **left)


def _saving(key: str, value: object) -> str:
    return f"saved {digest(key, str(value))}"


def whole_number(name: str, value: object) -> int:
    """A notebook's parameter may arrive as text."""
    if not str(value or 0).isdecimal():
        raise StudyError(f"`{name}` is `{value}`. Set it to a whole number.")
    return int(str(value or 0))


def edit_fields(edit: Edit) -> dict[str, str]:
    return {key: text for key in EDIT_KEYS if (text := getattr(edit, key))}
