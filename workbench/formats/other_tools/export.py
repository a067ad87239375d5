"""Writes cases as skill-creator's evals.json, and a run's verdicts as its grading.json files."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from workbench.criteria.build import slug
from workbench.criteria.checks import CHECKS
from workbench.domain.cases import Case, Criterion
from workbench.domain.errors import StoreError, WorkbenchError
from workbench.domain.samples import Output, Sample
from workbench.domain.skill import Skill
from workbench.domain.variables import as_lines
from workbench.formats.files import write_text
from workbench.formats.load import load_spec
from workbench.formats.values import as_written, exists
from workbench.store.journal import existing_run_folder
from workbench.store.record import Record


def export_named(source: str, runs_dir: Path | None, folder: Path | None) -> tuple[Path, list[Path]]:
    """Export the run of this name or, if there is none, the study at this path. Returns evals.json and the gradings."""
    try:
        record = Record(existing_run_folder(runs_dir, source))
    except WorkbenchError:
        if not exists(Path(source)):
            raise
        spec = load_spec(Path(source))
        return export_cases(spec.skill, spec.cases, folder or Path(f"{slug(spec.skill.name)}-workspace")), []
    folder = folder or Path(f"{record.name}-workspace")
    return folder / "evals.json", export_run(record, folder)


def export_cases(skill: Skill, cases: Sequence[Case], folder: Path) -> Path:
    """Write evals.json in a folder that is new or empty, so that nobody's own is overwritten."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise StoreError(f"{folder} already holds files. Export to a new folder.")
    entries = [
        {
            "id": number,
            "name": case.id,
            "prompt": _prompt(case),
            "expected_output": case.expected or "",
            "files": list(case.files),
            "expectations": [statement(criterion) for criterion in case.criteria],
        }
        for number, case in _numbered(cases)
    ]
    return _write_json(folder / "evals.json", {"skill_name": skill.name, "evals": entries})


def export_run(record: Record, folder: Path) -> list[Path]:
    """Write a run in the layout of a skill-creator workspace, and return its grading.json files."""
    configurations = _configurations(record)
    if not any(configurations.values()):
        if record.finished:
            raise StoreError(f"The run {record.name} graded no whole version of the skill. Export a baseline instead.")
        raise StoreError(f"The run {record.name} has no graded outputs yet. Run it again by that name to resume it.")
    cases = list(record.cases.values())
    export_cases(record.skill, cases, folder)
    numbers = {case.id: number for number, case in _numbered(cases)}
    written = []
    for configuration, samples in configurations.items():
        repeats: Counter[str] = Counter()
        for sample in samples:
            # skill-creator reads a missing pass rate as 0, so a sample with no verdict gets no file.
            if sample.output is None or all(verdict.score is None for verdict in sample.verdicts):
                continue
            case = record.cases[sample.key.case]
            repeats[case.id] += 1
            home = folder / f"eval-{numbers[case.id]}"
            run = home / configuration / f"run-{repeats[case.id]}"
            metadata = {"eval_id": numbers[case.id], "eval_name": case.id, "prompt": _prompt(case)}
            for place in (home, run):  # its aggregator reads the first, and its viewer the second
                _write_json(place / "eval_metadata.json", metadata)
            write_text(run / "outputs" / "output.md", sample.output.text)
            written.append(_write_json(run / "grading.json", _grading(case, sample, sample.output)))
    return written


def statement(criterion: Criterion) -> str:
    """A criterion in words that another tool's grader can apply."""
    if criterion.kind == "judge":
        text = criterion.argument
    elif criterion.kind == "rubric":
        text = f"Rates 4 or 5 on this scale of 1 to 5: {criterion.argument}"
    elif criterion.description:
        return criterion.description
    elif criterion.kind == "python":
        return f"Passes the check {criterion.id} ({criterion.argument})"
    else:
        argument = "" if criterion.argument is True else f": {as_written(criterion.argument)}"
        options = {name: value for name, value in criterion.options.items() if name != "negate"}
        text = CHECKS[criterion.kind].description.rstrip(".") + argument
        if options:
            text += f" {as_written(options)}"
    return f"The opposite of this holds: {text}" if criterion.options.get("negate") else text


def _configurations(record: Record) -> dict[str, list[Sample]]:
    """Only samples that compare fairly: those that chose a version would flatter it."""
    original, confirming = record.skill.version, record.select("confirm")
    if new := [sample for sample in confirming if sample.key.version != original]:
        return {"new_skill": new, "old_skill": [sample for sample in confirming if sample.key.version == original]}
    # A search that kept no edit confirms nothing, but it ran the original before it chose anything.
    own = record.select("baseline", version=original) or record.select("search", version=original, round=0)
    return {"with_skill": own, "without_skill": record.select("no_skill")}


def _numbered(cases: Iterable[Case]) -> list[tuple[int, Case]]:
    """skill-creator's ids are integers. Cases that came with such ids keep them."""
    cases = list(cases)
    if all(case.id.isdecimal() and len(case.id) < 10 and str(int(case.id)) == case.id for case in cases):
        return [(int(case.id), case) for case in cases]
    return list(enumerate(cases, 1))


def _prompt(case: Case) -> str:
    earlier = "".join(f"{turn['role']}: {turn['content']}\n\n" for turn in case.history)
    prompt = f"{earlier}user: {case.prompt}" if earlier else case.prompt
    unsaid = {name: value for name, value in case.skill_values.items() if value not in prompt}
    return f"{as_lines(unsaid)}\n\n{prompt}" if unsaid else prompt


def _grading(case: Case, sample: Sample, output: Output) -> dict[str, Any]:
    texts = {criterion.id: statement(criterion) for criterion in case.criteria}
    expectations = [
        {
            "text": texts[verdict.criterion],
            "passed": verdict.passed,
            "evidence": f'{verdict.reason} "{verdict.evidence}"'.strip() if verdict.evidence else verdict.reason,
        }
        for verdict in sample.verdicts
        if verdict.score is not None
    ]
    undecided = (each for each in sample.verdicts if each.score is None)
    unscored = [f"{(v.abstained or 'unscored').capitalize()}: {texts[v.criterion]} ({v.reason})" for v in undecided]
    passed, total = sum(bool(each["passed"]) for each in expectations), len(expectations)
    return {
        "expectations": expectations,
        "summary": {"passed": passed, "failed": total - passed, "total": total, "pass_rate": round(passed / total, 4)},
        "execution_metrics": {
            "tool_calls": Counter(step.tool for step in output.trace),
            "total_tool_calls": len(output.trace),
            "output_chars": len(output.text),
        },
        "timing": {"total_duration_seconds": round(output.seconds, 2)},
        "user_notes_summary": {"needs_review": unscored},
    }


def _write_json(path: Path, content: dict[str, Any]) -> Path:
    return write_text(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")
