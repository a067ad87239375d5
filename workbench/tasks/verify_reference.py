"""The stored samples that a check for drift compares with."""

from dataclasses import replace
from difflib import SequenceMatcher

from workbench.domain.errors import StudyError
from workbench.domain.results import VersionResult
from workbench.domain.samples import Sample
from workbench.domain.skill import Skill
from workbench.engine.identity import differences, name_parts
from workbench.engine.plan import Plan
from workbench.engine.stored import StoredOutputs
from workbench.models import catalogue
from workbench.store.record import Record

KINDS = ("baseline", "improve", "verify")
MOST_DETAILS = 8


class Reference:
    """A finished run's samples of one version, on the cases that still ask the same."""

    def __init__(self, record: Record, plan: Plan) -> None:
        if record.kind not in KINDS:
            raise StudyError(f"`{record.name}` is a {record.kind} run. Name a baseline, improve or verify run.")
        if not record.finished:
            raise StudyError(f"Run `{record.name}` is unfinished. Run its name again first, or name another run.")
        self.record, self._plan = record, plan
        self.version = self._version_in_use()
        self.outputs = StoredOutputs(record, self._unbiased(), plan)
        if not self.outputs.samples:
            raise StudyError(
                f"Run `{record.name}` has no fresh samples of any case that the study still has, so nothing can be "
                "compared. Measure a new baseline, and verify against that."
            )

    def changes(self) -> dict[str, str]:
        """For each part of the study that differs from the run's, a few words on how."""
        before, models = self.record.header, self._plan.spec.settings.models
        live = self._plan.spec.skill  # its id is proof even where the run lacks the text of some references
        skill = live if live.version == self.version else self.record.skill_at(self.version)
        then = replace(before.fingerprint, skill=skill.file_hash, references=skill.references_hash)
        parts = then.differs_in(self._plan.fingerprint)
        found = differences(self.record.cases, {case.id: case for case in self._plan.spec.cases})
        details = {
            "cases": [detail for detail in found if detail.startswith("case")],
            "criteria": [detail for detail in found if detail.startswith("criterion")],
        }
        for role in ("target", "judge"):
            if role in before.models:
                was, now = before.models[role].description, catalogue.describe(models.for_role(role))
                details[role] = [f"{was} is now {now}" if was != now else "its settings"]
        if "cases" in parts and not details["criteria"]:  # the criteria's hash also follows the cases
            parts = [part for part in parts if part != "criteria"]
        return {part: name_parts([part]) + _listed(details.get(part, [])) for part in parts if part != "proposer"}

    def _version_in_use(self) -> str:
        """The new version, if it was promoted or the skill is more like it than like the original."""
        record, result = self.record, self.record.outcome
        if not (isinstance(result, VersionResult) and result.saved):
            return record.skill.version
        if record.promotion:
            return result.version
        parts = record.changes_at(result.version)

        def words(skill: Skill) -> list[str]:
            return [word for part in parts for word in skill.parts.get(part, "").split()]

        return max(
            (record.skill.version, result.version),
            key=lambda version: SequenceMatcher(
                None, words(record.skill_at(version)), words(self._plan.spec.skill)
            ).ratio(),
        )

    def _unbiased(self) -> list[Sample]:
        """The samples that chose a version flatter it, and any rerun would seem to fall short of them."""
        record, version = self.record, self.version
        if record.kind != "improve":
            return record.select("baseline", version=version)
        before_any_choice = record.select("search", version=version, round=0) if version == record.skill.version else []
        untouched = set(record.holdout or record.cases)  # a failed confirmation's cases may have joined the search
        return [*before_any_choice, *(s for s in record.select("confirm", version=version) if s.key.case in untouched)]


def _listed(details: list[str]) -> str:
    more = [f"{len(details) - MOST_DETAILS} more"] if len(details) > MOST_DETAILS else []
    return f" ({', '.join([*details[:MOST_DETAILS], *more])})" if details else ""
