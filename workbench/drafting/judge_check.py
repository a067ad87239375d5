"""Checks the judge against its owner: what to label next, the labels, and their agreement."""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from workbench.domain.cases import Criterion
from workbench.domain.errors import StudyError
from workbench.domain.samples import Verdict
from workbench.drafting.drafter import Drafter
from workbench.drafting.label_file import read_labels, write_label
from workbench.drafting.shown import ShownAgreement
from workbench.engine.score import score_by_code
from workbench.engine.split import held_out_cases
from workbench.run import Run
from workbench.store.journal import run_folder
from workbench.store.record import Record
from workbench.study import Study
from workbench.tasks.drafting import judge_tuning
from workbench.tasks.drafting.agreement import JudgedLabel
from workbench.tasks.drafting.labels import Label, LabelItem
from workbench.tasks.drafting.sample_cache import pair_id
from workbench.tasks.improve import improve

MORE_OUTPUTS = 10
MOST_OUTPUTS = 400  # from stored runs; far more than anyone labels


class Doubt(NamedTuple):
    level: int
    why: str


UNSTEADY = Doubt(4, "Asked twice, the judge gave two answers.")
BORDERLINE = Doubt(3, "The judge's rating is close to the pass mark.")
MIXED = Doubt(2, "Other outputs for this input got the other verdict.")
NO_EVIDENCE = Doubt(1, "The judge could quote nothing from the output.")
SURE = Doubt(0, "")


class JudgeCheck:
    def __init__(self, drafter: Drafter) -> None:
        self.drafter = drafter

    @property
    def path(self) -> Path:
        return self.drafter.file.beside("criteria-labels", ".jsonl")

    def items(self) -> list[LabelItem]:
        """Every stored output of the study's cases, under each criterion that the judge decides."""
        drafter, cache = self.drafter, self.drafter.cache
        cases = drafter.cases()
        outputs = defaultdict(list)
        for case, output in cache.seen.values():
            outputs[case.fingerprint].append(output)
        each = max(MOST_OUTPUTS // max(len(cases), 1), 1)
        shared, replaced = drafter.criteria(), {criterion.id for criterion in drafter.file.shared}
        items = (
            LabelItem(criterion, case, output)
            for case in cases
            for output in [cache.output(case), *outputs[case.fingerprint][:each]]
            if output
            for criterion in (*shared, *(own for own in case.criteria if own.id not in replaced))
            if criterion.judged and not score_by_code(criterion, replace(case, criteria=()), output)
        )
        return list({item.id: item for item in items}.values())

    def queue(self) -> list[tuple[LabelItem, Doubt]]:
        """What has a verdict and no label: the doubtful first, then passes and failures of each criterion in turn."""
        judged = [(item, verdict) for item in self.items() if (verdict := self._verdict(item))]
        results = defaultdict(set)
        for item, verdict in judged:
            results[item.criterion.id, item.case.id].add(verdict.passed)
        turns, ranked, labelled = Counter[object](), [], read_labels(self.path)
        for item, verdict in sorted(judged, key=lambda pair: pair[0].id):
            doubt = self._doubt(item, verdict, mixed=len(results[item.criterion.id, item.case.id]) > 1)
            kind = (doubt, item.criterion.id, verdict.passed)
            turns[kind] += 1
            if item.id not in labelled:
                ranked.append(((-doubt.level, turns[kind], item.id), item, doubt))
        return [(item, doubt) for _, item, doubt in sorted(ranked, key=lambda entry: entry[0])]

    def label(self, item: LabelItem | str, passed: bool | None, note: str = "") -> None:
        """None takes a label back."""
        if isinstance(item, str):
            known = {each.id: each for each in (*self.items(), *(label.item for label in self.labels()))}
            if item not in known:
                raise StudyError(f"No output to label has the id `{item}`. List them with `workbench label`.")
            item = known[item]
        write_label(self.path, item, passed, note)

    def labels(self) -> list[Label]:
        """Those for a criterion as it is worded now, under its present id."""
        cases = self.drafter.cases()
        replaced = {criterion.id for criterion in self.drafter.file.shared}
        own = (criterion for case in cases for criterion in case.criteria if criterion.id not in replaced)
        current = {criterion.fingerprint: criterion for criterion in (*own, *self.drafter.criteria())}
        return [
            replace(label, item=replace(label.item, criterion=criterion))
            for label in read_labels(self.path).values()
            if (criterion := current.get(label.item.criterion.fingerprint))
        ]

    def agreement(self) -> ShownAgreement:
        """Calls no model."""
        labels = self.labels()
        compared = [JudgedLabel(label, verdict) for label in labels if (verdict := self._verdict(label.item))]
        outdated = len(read_labels(self.path)) - len(labels)
        tuned = self.drafter.study.spec.judge_instructions is not None
        return ShownAgreement(tuple(compared), len(labels) - len(compared), outdated, tuned)

    def judge_labelled(self) -> None:
        """Pay for the present judge's verdicts on the labelled outputs that lack one."""
        self._score([label.item for label in self.labels()], (0,))

    def fetch_more(self, count: int = MORE_OUTPUTS) -> None:
        """Pay for more to label: each output is judged twice, to find the doubtful ones."""
        drafter, cache = self.drafter, self.drafter.cache
        shared = drafter.criteria()
        judged = [case for case in drafter.cases() if any(each.judged for each in (*case.criteria, *shared))]
        if not judged:
            raise StudyError("Code checks every criterion of this study, so there is no judge to check.")
        drafter.paid.sample([case for case in judged if not cache.output(case)][:count])
        unasked = [item for item in self.items() if not cache.verdict(item.criterion, item.case, item.output)]
        chosen = list(dict.fromkeys(pair_id(item.case, item.output) for item in unasked))[:count]
        self._score([item for item in unasked if pair_id(item.case, item.output) in chosen], (0, 1))

    def tune(self, name: str | None = None) -> Run:
        """Improve the judge's instructions against the labels. A confirmed gain is put to use."""
        study, doing = self.drafter.study, "Tuning the judge"
        earlier = Record(run_folder(study.runs_dir, name)) if name else None
        begun_with = earlier.skill.body if earlier and earlier.kind == judge_tuning.KIND else ""
        # A finished run is shown as it was, although the study now has its instructions or later ones.
        moved_on = earlier and earlier.finished and study.spec.judge_instructions not in (None, begun_with)
        spec = replace(study.spec, judge_instructions=None) if moved_on else study.spec
        runner = judge_tuning.tuning_runner(spec, self.labels(), begun_with)
        tuning = Study(runner.spec, study.runs_dir, runner)
        tuning.plan.require_fit(doing, tuning.plan.fewest_improve_samples())
        roles, holdout = ("judge", "proposer"), held_out_cases(tuning.spec)
        job = self.drafter.paid.start(doing, tuning, judge_tuning.KIND, improve, name, roles=roles, holdout=holdout)
        run = job.wait()
        if run.verdict == "improved" and not moved_on:
            self.adopt(run)
        return run

    def adopt(self, run: Run) -> Path:
        """Make a tuning run's version the study's `judge_instructions`."""
        if run.kind != judge_tuning.KIND or run.saved is None:
            raise StudyError(f"Run `{run.name}` saved no instructions for the judge.")
        self.drafter.set_key("judge_instructions", self.drafter.file.relative(run.saved))
        return run.saved

    def _verdict(self, item: LabelItem, opinion: int = 0) -> Verdict | None:
        """None unless the judge has scored it."""
        verdict = self.drafter.cache.verdict(item.criterion, item.case, item.output, opinion)
        return verdict if verdict and verdict.passed is not None else None

    def _doubt(self, item: LabelItem, verdict: Verdict, *, mixed: bool) -> Doubt:
        second = self._verdict(item, 1)
        if second and second.passed != verdict.passed:
            return UNSTEADY
        if verdict.score in (0.5, 0.75):
            return BORDERLINE
        if mixed:
            return MIXED
        said_yes = verdict.passed != bool(item.criterion.options.get("negate"))
        return NO_EVIDENCE if said_yes and not verdict.evidence else SURE

    def _score(self, items: list[LabelItem], opinions: tuple[int, ...]) -> None:
        criteria: defaultdict[str, list[Criterion]] = defaultdict(list)
        outputs = {pair_id(item.case, item.output): item for item in items}
        for item in items:
            criteria[pair_id(item.case, item.output)].append(item.criterion)
        self.drafter.paid.score((criteria[key], i.case, i.output, n) for n in opinions for key, i in outputs.items())
