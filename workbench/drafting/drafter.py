"""Has the models draft criteria, cases, a diagnosis of one failure, and rewrites."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, TypeVar

from workbench.domain.cases import Case, Criterion
from workbench.domain.digest import digest
from workbench.domain.errors import BudgetError, BudgetSpent, CallFailed, Inconclusive, StudyError
from workbench.drafting.history_file import DRAFTED, deletion
from workbench.drafting.paid_calls import ToDo
from workbench.drafting.shown import ShownReview
from workbench.drafting.study_editor import StudyEditor, edit_fields, whole_number
from workbench.engine.session import Session
from workbench.models import catalogue
from workbench.models.client import Caller
from workbench.models.model import provider_down
from workbench.tasks.drafting import small_model
from workbench.tasks.drafting.case_writer import CaseFields, CaseWriter
from workbench.tasks.drafting.criteria_writer import CriteriaWriter
from workbench.tasks.drafting.diagnosis import Diagnosis, ReportedFailure, diagnose
from workbench.tasks.drafting.draft_review import Samples
from workbench.tasks.drafting.drafts import Diagnosed, claim_id
from workbench.tasks.drafting.flags import is_duplicate

T = TypeVar("T")
FEW_CASES = 20  # with fewer, cases are drafted unasked
_CURED_BY_REWRITING = {"subjective", "double", "unsteady"}


class _Approach(NamedTuple):
    writes_freely: bool  # the proposer can write criteria and rewrites, and other cases when it is asked again
    cases: int  # drafted unasked
    draft_cases: Callable[[CaseWriter, Caller, int], Awaitable[list[CaseFields]]]
    diagnose: Callable[[ReportedFailure, CriteriaWriter, CaseWriter, Caller], Awaitable[Diagnosis]]


_IN_FULL = _Approach(True, 9, CaseWriter.draft, diagnose)
_LINE_BY_LINE = _Approach(False, 3, small_model.draft_cases, small_model.diagnose)


class Drafter(StudyEditor):
    finished = False  # the budget lasted to the end of the latest `draft`

    def draft(
        self,
        failure: str | None = None,
        *,
        failed_input: str | None = None,
        failed_output: str | None = None,
        cases: int | None = None,
        criteria: bool = True,
        more: bool = False,
    ) -> ShownReview:
        """Every step in turn. Drafts that await approval are tried again and not drafted again, unless `more`."""
        if (failed_input or failed_output) and not failure:
            raise StudyError("Say in a few words what went wrong, as well as giving the input or the output.")
        self.notes.clear()
        self.finished = False
        self._require_budget()
        waiting, spec = self.draft_file(), self.study.spec
        afresh = more or not (waiting.ids or failure)
        if cases is None:
            wanted = afresh and len(spec.cases) + len(waiting.cases) < FEW_CASES
            cases = self._approach.cases if wanted else 0
        count = whole_number("cases", cases)
        resumed, self.paid.to_do = self.paid.resume_waiting(), None
        try:
            if failure:
                self.from_failure(ReportedFailure(str(failure), str(failed_input or ""), str(failed_output or "")))
            self._draft_parts(resumed or ToDo(len(self.draft_file().cases) + count, afresh and criteria))
            self.try_out()
            self._optionally("No rewrites were drafted.", self.suggest_rewrites)
            self.history().mark(DRAFTED)
            self.finished = True
        except BudgetSpent as spent:
            self.notes.append(f"Drafting stopped early, because the budget of {spent.limit} is spent.")
        return self.review()

    def diagnose(self, report: str, failed_input: str = "", failed_output: str = "") -> None:
        """Start from one real failure, and try what that drafts."""
        self.from_failure(ReportedFailure(report, failed_input, failed_output))
        self.try_out()

    def draft_criteria(self) -> list[str]:
        """Code reads what it can from the rules, and the model writes the rest. Returns the new ids."""
        cases = self.sample_cases()
        self.paid.sample(cases)
        if cases and not self.samples():
            raise Inconclusive(f"The skill gave no output to draft from. {self.cache.output_error(cases[0])}")
        added = self._add_unlike(self.writer().read_from_rules())
        writer, drafted = self.writer(), None
        if self._approach.writes_freely:
            fallback = "The criteria come from the skill's rules alone."
            drafted = self._optionally(fallback, lambda: self.ask("Drafting criteria", writer.draft))
        return added + self._add_unlike(writer.plain_questions(self.review().untested) if drafted is None else drafted)

    def draft_cases(self, count: int) -> list[str]:
        """Asks again for as long as that brings cases which are really new. Returns their ids."""
        added: list[str] = []
        while len(added) < count:
            rows = self._ask_for_cases(count - len(added))
            self.write({"cases": {row["id"]: row for row in rows}})
            added += [row["id"] for row in rows]
            if len(added) < count and not (rows and self._approach.writes_freely):
                self.notes.append(f"{len(added)} of {count} cases were drafted. The rest were too like others.")
                break
        return added

    def from_failure(self, failure: ReportedFailure) -> None:
        if not failure.report.strip():
            raise StudyError("Say in a few words what went wrong.")
        reported, held = failure, {case.id for case in self.cases()}
        if any(
            ReportedFailure(d.failure, d.input, d.output) == failure and d.case in held
            for d in self.history().diagnoses
        ):
            return
        if failure.input and not failure.output and not self.file.template:
            case = Case("", failure.input)
            self.paid.sample([case])
            output = self.cache.output(case)
            failure = replace(failure, output=f"(Run again just now:) {output.text}" if output else "")
        criteria, cases = self.writer(samples=()), self._case_writer(questions=True)
        found = self.ask(
            "Looking for the cause", lambda caller: self._approach.diagnose(failure, criteria, cases, caller)
        )
        with self.lock:
            name = claim_id("recommended-change", set(self.draft_file().ids))
            edits = {name: {"id": name, **edit_fields(found.edit)}} if found.edit else {}
            rows = {row["id"]: row for row in found.cases}
            self.write({"cases": rows, "first_edits": edits})
            self._add_unlike([*criteria.read_from_rules(), *found.criteria])
            self.history().add(
                Diagnosed(reported.report, found.text, reported.input, reported.output, next(iter(rows)))
            )

    def suggest_rewrites(self, names: Sequence[str] | None = None) -> None:
        """For these criteria, or for all with a fault that rewording can cure and no rewrite on offer."""
        cache, writer = self.cache, self.writer()
        cards = {card.criterion.id: card for card in self.review().cards}
        if names is None:
            flagged = (n for n, card in cards.items() if _CURED_BY_REWRITING & {flag.kind for flag in card.flags})
            names = [n for n in flagged if not cards[n].rewrite and cache.rewrites(cards[n].criterion) is None]
        if not names or not self.can_rewrite:
            return
        faults = {name: [flag.message for flag in cards[name].flags] for name in names}

        async def work(session: Session) -> None:
            with session.caller(f"rewrite/{digest(faults)}") as caller:
                for name, new in (await writer.rewrite(caller, faults)).items():
                    old = cards[name].criterion
                    cache.keep_rewrites(session, old, [each for each in new if each.fingerprint != old.fingerprint])

        self.paid.pay("Rewriting flagged criteria", work)

    @property
    def can_rewrite(self) -> bool:
        return self._approach.writes_freely

    @cached_property
    def _approach(self) -> _Approach:
        proposer = catalogue.abilities(self.study.spec.settings.models.for_role("proposer"))
        return _IN_FULL if proposer.follows_long_prompts else _LINE_BY_LINE

    def _draft_parts(self, to_do: ToDo) -> None:
        self.paid.to_do = to_do
        self._optionally("No cases were drafted.", lambda: self.draft_cases(to_do.cases - len(self.draft_file().cases)))
        self.paid.to_do = ToDo(0, to_do.criteria)
        if to_do.criteria:
            self.draft_criteria()
        self.paid.to_do = ToDo(0, False)

    def writer(self, samples: Samples | None = None) -> CriteriaWriter:
        shown = self.samples() if samples is None else samples
        return CriteriaWriter(self.study.spec, self.rulebook, self.criteria(), shown)

    def _case_writer(self, *, questions: bool = False) -> CaseWriter:
        """A drafted case gets a question of its own if the study's cases have theirs."""
        spec, draft = self.study.spec, self.draft_file()
        questions = questions or any(len(case.criteria) > len(self.file.shared) for case in spec.cases)
        taken = [*draft.ids, *(criterion.id for criterion in self.file.shared)]
        return CaseWriter(spec, self.file.template, self.cases(), taken, questions=questions)

    def _ask_for_cases(self, count: int) -> list[CaseFields]:
        writer = self._case_writer()
        return self.ask("Drafting cases", lambda caller: self._approach.draft_cases(writer, caller, count))

    def _add_unlike(self, drafted: Sequence[Criterion]) -> list[str]:
        with self.lock:
            known, done = self.criteria(), self.history().done
            start = len(known)
            for criterion in drafted:
                if deletion(criterion) not in done and not any(is_duplicate(criterion, other) for other in known):
                    known.append(criterion)
            return self.add(*known[start:])

    def ask(self, doing: str, write: Callable[[Caller], Awaitable[T]]) -> T:
        async def work(session: Session) -> T:
            with session.caller(doing) as caller:
                return await write(caller)

        return self.paid.pay(doing, work)

    def _optionally(self, consequence: str, step: Callable[[], T]) -> T | None:
        """A reply that cannot be used costs one step, and not the whole draft."""
        try:
            return step()
        except CallFailed as failure:
            if failure.outage:
                raise provider_down(str(failure)) from None
            self.notes.append(f"{consequence} {failure}")
            return None

    def _require_budget(self) -> None:
        budget = self.study.spec.settings.budget
        unsampled = sum(not self.cache.output(case) for case in self.sample_cases())
        needed = unsampled * self.study.plan.runner.calls_per_sample
        if budget.call_limit and needed >= budget.call_limit:
            cure = "Raise `budget`, or use fewer samples."
            raise BudgetError(f"Drafting needs over {needed} calls, and the budget is {budget}. {cure}")
