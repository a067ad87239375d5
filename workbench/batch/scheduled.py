"""One turn of a schedule, which carries on from the runs that earlier turns left."""

import re
import shutil
from contextlib import suppress
from typing import NamedTuple

from workbench.batch.git import hypotheses
from workbench.domain.errors import CannotResume, StudyError
from workbench.domain.results import BaselineResult, ImproveResult, VerifyResult
from workbench.engine.split import held_out_cases
from workbench.run import Run
from workbench.store.journal import read_header, run_folders
from workbench.study import Study
from workbench.tasks.held_out_uses import held_out_uses, overuse_warning
from workbench.views.summary import summarise_run
from workbench.views.verify_reports import as_markdown, markdown_text
from workbench.views.words import CONCLUSIONS


class ScheduledRun(NamedTuple):
    run: Run
    headline: str
    details: tuple[str, ...] = ()

    @property
    def message(self) -> str:
        """For the commit."""
        return "\n\n".join([self.headline, *self.details, summarise_run(self.run.record)]) + "\n"

    @property
    def markdown(self) -> str:
        if self.run.kind == "verify":
            return as_markdown(self.run.record)
        return "## " + "\n\n".join(markdown_text(line) for line in self.message.splitlines() if line) + "\n"


def take_turn(study: Study, task: str, min_pass_rate: float | None = None) -> ScheduledRun:
    """`task` is improve, verify or baseline. The first verify measures the baseline that later ones compare with."""
    names = _earlier_turns(study)
    name = f"scheduled-{max(names, default=0) + 1:04}"
    latest_first = (Run.load(names[number], study.runs_dir) for number in sorted(names, reverse=True))
    if task == "improve":
        return _improve(study, name, next((run for run in latest_first if run.kind == "improve"), None))
    skill = study.spec.skill.name
    if task == "verify" and (reference := next(filter(_is_reference, latest_first), None)):
        run = study.verify(reference.name, name, min_pass_rate=min_pass_rate)
        assert isinstance(run.record.outcome, VerifyResult)
        return ScheduledRun(run, f"Verify {skill}: {'passed' if run.record.outcome.passed else 'failed'}")
    return ScheduledRun(study.baseline(name, fresh=True), f"Measure a baseline of {skill}")


def _earlier_turns(study: Study) -> dict[int, str]:
    matches = (re.fullmatch(r"scheduled-(\d+)", folder.name) for folder in run_folders(study.runs_dir))
    return {int(match[1]): match[0] for match in matches if match and read_header(study.runs_dir / match[0])}


def _is_reference(run: Run) -> bool:
    """It stays put, so that a slow decline adds up, until a check passes on new cases or a new skill."""
    result = run.record.outcome
    if isinstance(result, VerifyResult):
        return result.passed and not result.changed.keys().isdisjoint({"skill", "references", "cases"})
    return isinstance(result, BaselineResult)


def _improve(study: Study, name: str, last: Run | None) -> ScheduledRun:
    run = None
    if last and not last.record.finished:
        with suppress(CannotResume):
            run = study.improve(last.name)
    if run is None:
        if warning := overuse_warning(held_out_uses(study.spec, held_out_cases(study.spec), study.runs_dir)):
            raise StudyError(f"{warning} Until then the schedule spends nothing.")
        run = study.improve(name)
    if run.saved:
        shutil.copyfile(run.saved, run.folder / "version.md")
        (run.folder / "version.diff").write_bytes(run.diff.encode())  # which holds the edits of other files too
    result = run.record.outcome
    assert isinstance(result, ImproveResult)
    if result.conclusion == "improved":
        run.promote()
    headline = f"Improve {study.spec.skill.name}: {CONCLUSIONS[result.conclusion].lower()}"
    details = hypotheses(run) if run.saved else []
    if run.saved and result.conclusion == "unproven":
        kept = "version.diff" if run.record.skill.folder else "version.md"
        details.append(f"The skill is unchanged. The new version is {run.name}/{kept}.")
    return ScheduledRun(run, headline, tuple(details))
