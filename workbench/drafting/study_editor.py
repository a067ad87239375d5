"""Where a study's criteria and cases are edited and approved. The editor and the command both call this."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from workbench.criteria.build import criterion_fields
from workbench.domain.cases import REAL_FAILURE, Case, Criterion
from workbench.domain.edits import Edit
from workbench.domain.errors import StudyError
from workbench.domain.scalars import suggestion
from workbench.drafting.draft_file import SECTIONS, DraftFile
from workbench.drafting.paid_calls import PaidCalls
from workbench.drafting.shown import ShownReview
from workbench.drafting.study_file import StudyFile
from workbench.formats.documents import Fields
from workbench.formats.load import EDIT_KEYS, load_spec
from workbench.formats.study import prose
from workbench.formats.study.cases import EXPECTED_ID
from workbench.models import catalogue
from workbench.study import Study
from workbench.tasks.drafting import draft_review, forms, readable
from workbench.tasks.drafting.draft_review import Samples
from workbench.tasks.drafting.drafts import stamp, with_free_id
from workbench.tasks.drafting.rulebook import Rulebook
from workbench.tasks.drafting.sample_cache import SampleCache

SAMPLES = 6
LOCAL_SAMPLES = 4


class StudyEditor:
    """Every change goes to the draft file at once, so none is lost. Only `approve` touches the study."""

    def __init__(
        self, study: Study, name: str | None = None, *, samples: int | None = None, progress: bool = False
    ) -> None:
        self.paid = PaidCalls(study, name, progress=progress)
        local = catalogue.abilities(study.spec.settings.models.for_role("judge")).local
        self._sample_size = whole_number("samples", samples) or (LOCAL_SAMPLES if local else SAMPLES)
        self.notes: list[str] = []  # what went wrong in the latest drafting
        self.lock = threading.RLock()  # the editor changes drafts while a model writes others
        self.file, self.rulebook = StudyFile(study.spec), Rulebook(study.spec)

    @property
    def study(self) -> Study:
        return self.paid.study

    @property
    def cache(self) -> SampleCache:
        return self.paid.cache

    def draft_file(self) -> DraftFile:
        return DraftFile(self.file)

    def criteria(self) -> list[Criterion]:
        """Those for every case, as they would be with all drafts approved."""
        found = draft_review.entries(self.file.shared, self.study.spec, self.draft_file())
        return [criterion for criterion, state in found if state != "deleted"]

    def cases(self) -> list[Case]:
        """The study's, and then the drafted ones."""
        return [*self.study.spec.cases, *self.draft_file().cases.values()]

    def sample_cases(self) -> list[Case]:
        """A reported failure, then cases whose output is paid for, spread over tags and expected answers."""
        groups = defaultdict(list)
        for case in self.cases():
            groups[case.tags, case.expected].append(case)
        spread = filter(None, chain.from_iterable(zip_longest(*groups.values())))
        ranked = sorted(spread, key=lambda case: (not case.id.startswith(REAL_FAILURE), not self.cache.output(case)))
        return ranked[: self._sample_size]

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
        question = f'Does the output follow this rule, or does the rule not apply to it? "{rule}"'
        plain = forms.from_question(question, id=forms.short_id(rule), rule=rule)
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
            deletion = {"id": name, **mark} if mark else None
            self.write({key: {name: None} for key in SECTIONS} | {"delete": {name: deletion}})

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

    def change_case(self, name: str, **fields: Any) -> None:
        with self.lock:
            row = self.draft_file().case_rows[name] | fields
            self.file.reader().cases([Fields(row, "The editor")])
            self.write({"cases": {name: row}})

    def change_edit(self, name: str, edit: Edit) -> None:
        if edit.find == edit.replace:
            raise StudyError("This change would change nothing. Write the new text, or delete the change.")
        self.write({"first_edits": {name: {"id": name, **edit_fields(edit)}}})

    def write(self, sections: Mapping[str, Mapping[str, Mapping[str, Any] | None]], **keys: str) -> None:
        with self.lock:
            self.draft_file().write(sections, **keys)

    def approve(self, names: Iterable[str] | None = None, *, exact: Sequence[str] = ()) -> list[str]:
        """Move these drafts, or all, into the study. `exact` names offers of exact checks. Returns what moved."""
        with self.lock:
            self.file = StudyFile(self.study.spec)  # it may have been edited since
            draft = self.draft_file()
            chosen = draft.ids if names is None else list(dict.fromkeys(names))
            if not chosen and not exact:
                raise StudyError("Nothing awaits approval. Draft something first, with `workbench draft`.")
            if unknown := [name for name in chosen if name not in draft.ids]:
                raise StudyError(f"No draft has the id `{unknown[0]}`. {suggestion(unknown[0], draft.ids)}")
            if conflict := next(draft_review.conflicts(self.file.shared, draft, chosen), None):
                raise StudyError(f"Nothing was saved. {conflict}")
            spec = self.study.spec
            if chosen:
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
            self._reopen(StudyFile(self.study.spec).change(keys={key: value}).path)

    def _reopen(self, path: Path) -> None:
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

    def _stamp(self, name: str) -> dict[str, str]:
        return next(({"replaces": stamp(each)} for each in self.file.shared if each.id == name), {})


def whole_number(name: str, value: object) -> int:
    """A notebook's parameter may arrive as text."""
    if not str(value or 0).isdecimal():
        raise StudyError(f"`{name}` is `{value}`. Set it to a whole number.")
    return int(str(value or 0))


def edit_fields(edit: Edit) -> dict[str, str]:
    return {key: text for key in EDIT_KEYS if (text := getattr(edit, key))}
