"""What a release stored must open in every later one. Add fixtures for a new format, and never edit the old."""

import json
import shutil
from pathlib import Path

import pytest

import workbench as wb
from workbench.domain.calls import Call
from workbench.domain.errors import CannotResume
from workbench.drafting.label_file import read_labels
from workbench.store.journal import EventReader
from workbench.store.record import Record

NAMES = ["first", "better", "audit", "picked", "described"]
FIXTURES = Path(__file__).parents[1] / "fixtures"


def unpack(name, tmp_path):
    folder = shutil.copytree(FIXTURES / name, tmp_path / "stored")
    for journal in folder.glob("runs/*/journal.jsonl"):
        journal.write_bytes(journal.read_bytes().replace(b"/FIXTURE", folder.as_posix().encode()))
    return folder


@pytest.fixture
def stored(tmp_path):
    return unpack("format-1", tmp_path)


@pytest.fixture(params=["format-1-folder", "format-2"])
def every_kind(request, tmp_path):
    """Runs of a skill folder with a reference, from make_runs.py."""
    return unpack(request.param, tmp_path)


def run_again(folder, name):
    study = wb.Study.load(folder / "study", folder / "runs")
    verbs = {"first": study.baseline, "better": study.improve, "audit": study.audit}
    verbs |= {"picked": study.triggers().measure, "described": study.triggers().improve}
    return verbs[name](name, progress=False)


def journalled(journal, kind):
    return [event for event in map(json.loads, journal.splitlines()) if event["type"] == kind]


def cut_after_calls(run, count):
    """Leaves the journal as a kill would have, and returns how many calls it had."""
    lines = (run / "journal.jsonl").read_bytes().splitlines(keepends=True)
    calls = [number for number, line in enumerate(lines, 1) if json.loads(line)["type"] == "call"]
    (run / "journal.jsonl").write_bytes(b"".join(lines[: calls[count - 1]]))
    return len(calls)


def test_format_1_opens_whole(stored):
    frames = wb.load_runs(stored / "runs")
    sizes = {name: len(getattr(frames, name)) for name in ("runs", "samples", "verdicts", "edits", "calls")}
    assert sizes == {"runs": 2, "samples": 51, "verdicts": 153, "edits": 2, "calls": 105}
    assert wb.Run.load("first", stored / "runs").score == pytest.approx(7 / 24)
    run = wb.Run.load("better", stored / "runs")
    assert (run.verdict, run.lift, run.result["calls"]) == ("improved", pytest.approx(2 / 3), 89)
    assert "+- End with Regards." in run.diff
    assert "Start with Hello." in run.report().read_text(encoding="utf-8")
    assert wb.Review.load("better", stored / "runs").tally()["new"] == 1
    (label,) = read_labels(stored / "study/criteria-labels.jsonl").values()
    assert (label.item.criterion.id, label.item.case.input) == ("notes", "request 0")


def test_format_1_resumes_with_no_calls_and_its_version_can_be_promoted(stored):
    study = wb.Study.load(stored / "study", stored / "runs")
    assert study.baseline("first").result["calls"] == 16
    run = study.improve("better")
    assert (run.verdict, run.result["calls"], run.saved) == ("improved", 89, stored / "study/notes-v2.md")
    run.promote()
    assert (stored / "study/notes.md").read_bytes() == run.saved.read_bytes()


def test_every_kind_opens_whole_under_the_skills_present_version(every_kind):
    frames = wb.load_runs(every_kind / "runs")
    skill = wb.Study.load(every_kind / "study").spec.skill
    for name in NAMES:
        run = wb.Run.load(name, every_kind / "runs")
        record, journal = run.record, (run.folder / "journal.jsonl").read_bytes()
        assert len(record.samples) == (frames.samples["run"] == name).sum() == len(journalled(journal, "sample"))
        assert record.spend.calls == len(journalled(journal, "call"))
        assert not record.pending and not any(record.replies.values())
        assert {key.version for key in record.samples} <= record.versions.keys()
        assert all(record.skill_at(version).version == version for version in record.versions)
        assert record.header.original == (skill.file_hash if record.kind.startswith("triggers") else skill.version)
        assert run.report().exists()
    (step,) = Record(every_kind / "runs/first").select("baseline")[0].output.trace
    assert (step.tool, step.result) == ("read_reference", "Be warm.\n")
    review = wb.Review.load("better", every_kind / "runs")
    assert (review.tally()["tie"], review.standing) == (1, "kept")
    assert '+description: "Write a note. Use it for a memo too."' in wb.Run.load("described", every_kind / "runs").diff


def test_every_kind_resumes_with_no_calls(every_kind):
    for name in NAMES:
        before = wb.Run.load(name, every_kind / "runs").result
        after = run_again(every_kind, name).result
        assert [after.get(key) for key in ("calls", "version", "saved", "score")] == [
            before.get(key) for key in ("calls", "version", "saved", "score")
        ]


def test_a_stored_draft_is_not_paid_for_again(every_kind):
    study = wb.Study.load(every_kind / "study/drafted.yaml", every_kind / "runs", draft=True)
    assert wb.Drafter(study).review().cards[0].tally == "2 of 2 samples pass"
    assert len(list(every_kind.glob("runs/*draft*"))) == 1


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("share", [0.3, 0.6, 0.9])
def test_an_unfinished_run_goes_on_after_its_stored_lines(every_kind, name, share):
    path = every_kind / "runs" / name / "journal.jsonl"
    lines = path.read_bytes().splitlines(keepends=True)
    kept = b"".join(lines[: int(len(lines) * share)])
    path.write_bytes(kept + b'{"type":"ca')
    run = run_again(every_kind, name)
    journal, reread = path.read_bytes(), Record(run.folder)
    assert journal.startswith(kept)
    assert reread.finished and (reread.outcome, reread.samples) == (run.record.outcome, run.record.samples)
    assert run.result.get("verdict") == ("improved" if name in ("better", "described") else None)
    asked = [(call.scope, call.request) for call in EventReader(run.folder) if isinstance(call, Call)]
    assert len(set(asked)) == len(asked)


@pytest.mark.parametrize("paid", [1, 2])
def test_the_replies_of_a_half_finished_sample_are_not_paid_for_again(every_kind, paid):
    whole = cut_after_calls(every_kind / "runs/first", paid)
    assert run_again(every_kind, "first").result["calls"] == whole


@pytest.mark.parametrize(("paid", "again"), [(1, 0), (2, 1), (3, 0)])
def test_format_1s_verdicts_are_not_paid_for_again(tmp_path, paid, again):
    """A reply that was cut off from its verdict answered an earlier prompt, so only that is asked again."""
    folder = unpack("format-1-judged", tmp_path)
    whole = cut_after_calls(folder / "runs/first", paid)
    assert wb.Study.load(folder / "study", folder / "runs").baseline("first").result["calls"] == whole + again


def test_format_1s_judge_tuning_resumes(tmp_path):
    folder = unpack("format-1-judged", tmp_path)
    cut_after_calls(folder / "runs/tuned", 3)
    run = wb.JudgeCheck(wb.Drafter(wb.Study.load(folder / "study", folder / "runs"))).tune("tuned")
    scopes = [call.scope for call in EventReader(run.folder) if isinstance(call, Call) and call.role == "judge"]
    assert run.record.finished and len(set(scopes)) == len(scopes) - 1 > 3  # less the reply that was cut off


@pytest.mark.parametrize(("name", "added"), [("better", "- Start with Hello."), ("described", "a memo too.")])
def test_a_folders_version_is_promoted_and_rolled_back(every_kind, name, added):
    file, run = every_kind / "study/notes/SKILL.md", wb.Run.load(name, every_kind / "runs")
    original = file.read_bytes()
    run.promote()
    assert added in file.read_text() and file.read_bytes() == run.saved.read_bytes()
    assert run_again(every_kind, name).result["calls"] == run.result["calls"]
    wb.Run.load(name, every_kind / "runs").rollback()
    assert file.read_bytes() == original


def test_format_1_noted_a_move_by_storing_the_study_again(stored):
    moved = shutil.copytree(stored / "study", stored / "moved")
    path = stored / "runs/better/journal.jsonl"
    study = path.read_bytes().splitlines(keepends=True)[1]
    path.write_bytes(path.read_bytes() + study.replace(b"/study/notes.md", b"/moved/notes.md"))
    shutil.rmtree(stored / "study")
    record = Record(path.parent)
    assert (record.recorded.study, record.skill.path) == (moved / "study.yaml", moved / "notes.md")
    assert wb.Run.load("better", stored / "runs").saved == moved / "notes-v2.md"


def test_a_changed_reference_bars_a_resume(every_kind):
    (every_kind / "study/notes/references/tone.md").write_text("Be cold.")
    with pytest.raises(CannotResume, match="began: the skill's reference files\\."):
        run_again(every_kind, "first")
