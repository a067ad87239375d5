import subprocess
from xml.etree import ElementTree

import pytest

from benchmarks.compare import simulate
from benchmarks.drift import Shape
from tests.support import scripted
from tests.support.studies import CRITERIA, SKILL, make_study, write_study
from workbench import Review, Run, Study
from workbench.domain.errors import BudgetError, CannotResume, Inconclusive, StudyError

GREETS, SIGNS = (f"{rule}\n" for rule in scripted.RULES.values())


@pytest.fixture
def study(tmp_path):
    folder = write_study(tmp_path)
    (folder / "greets.md").write_text(SKILL + GREETS)
    (folder / "signs.md").write_text(SKILL + SIGNS)
    return folder


def test_a_better_version_is_named_with_what_rose(study, cli):
    done = cli("compare", study, study / "notes.md", study / "greets.md", "--name", "up")
    assert (done.exit_code, done.data["verdict"], done.data["rose"], done.data["fell"]) == (0, "better", ["greets"], [])
    assert 0 < done.data["lift_interval"][0] < done.data["lift"] == pytest.approx(1 / 3)
    assert [done.data[side]["calls"] for side in "ab"] == [30, 30]
    assert "B is better" in cli("show", "up", as_json=False).stdout
    assert (study / "notes.md").read_text() == SKILL
    assert cli("promote", "up").exit_code == 2
    assert len(cli("export", "up", "--to", study.parent / "out").data["gradings"]) == 60


def test_a_worse_version_exits_with_one_and_fails_its_reports(study, cli, tmp_path):
    reports = ["--junit", tmp_path / "junit.xml", "--markdown", tmp_path / "summary.md"]
    for _ in range(2):
        done = cli("compare", study, "greets.md", "notes.md", "--name", "down", *reports)
        assert (done.exit_code, done.data["verdict"], done.data["fell"], done.data["calls"]) == (
            1,
            "worse",
            ["greets"],
            60,
        )
        failed = ElementTree.parse(tmp_path / "junit.xml").findall("*/testcase[failure]")
        assert [test.get("name") for test in failed] == ["score", "greets"]
        summary = (tmp_path / "summary.md").read_text()
        assert summary.startswith("## B is worse") and "| greets | 100.0% | 0.0% |" in summary
    page = Run.load("down", tmp_path / "runs").report().read_text()
    assert all(text in page for text in ("B is worse", "clearly fell", "Start with Hello.", "Blind vote"))


def test_a_report_never_replaces_a_side(study, cli):
    done = cli("compare", study, "notes.md", "greets.md", "--markdown", study / "greets.md")
    assert done.exit_code == 2 and (study / "greets.md").read_text() == SKILL + GREETS


def test_a_trade_off_is_unclear_and_names_both(study, cli):
    done = cli("compare", study, "greets.md", "signs.md")
    assert (done.exit_code, done.data["verdict"]) == (0, "unclear")
    assert (done.data["rose"], done.data["fell"]) == (["signs"], ["greets"])


def test_the_same_skill_twice_is_never_a_winner(tmp_path):
    replies = iter(["Hello. Noted"] * 30 + ["Noted"] * 30)
    study = make_study(tmp_path, functions={"target": lambda messages: next(replies)}, concurrency=1)
    result = study.compare("notes.md", "notes.md", progress=False).result
    assert (result["verdict"], result["rose"], result["fell"], result["calls"]) == ("unclear", [], [], 60)


def test_two_functions_of_one_name_are_two_models(tmp_path):
    study = make_study(tmp_path)
    assert study.compare(lambda messages: "Noted", lambda messages: "Hello. Noted", "two").verdict == "better"
    with pytest.raises(StudyError, match="is a comparison"):
        study.start_fill_in("two")


def test_a_judge_by_hand_gets_the_requests_of_both_sides_at_once(study, cli, tmp_path):
    write_study(tmp_path, 2, criteria=[{"id": "asked", "judge": "Is it kind?"}], repeats=1)
    done = cli("compare", study, "notes.md", "greets.md", "--judge", "handoff")
    assert (done.exit_code, len(done.data["waiting"])) == (7, 4)


def test_equal_versions_with_many_criteria_are_seldom_told_apart():
    assert simulate(Shape(6, 30), 40)["unclear"] > 0.94


def test_commits_are_compared_with_their_own_references_and_without_the_answers(tmp_path):
    seen = set()

    def target(messages):
        seen.add(messages[0]["content"])
        return scripted.target(messages)

    def commit():
        for step in (["add", "."], ["-c", "user.name=t", "-c", "user.email=t@localhost", "commit", "-qm", "."]):
            subprocess.run(["git", "-C", folder, *step], check=True)

    folder = write_study(tmp_path, skill="notes", cases="notes/data/asked.csv")
    for name in ("references", "data"):
        (folder / "notes" / name).mkdir(parents=True)
    (folder / "notes/SKILL.md").write_text(SKILL)
    (folder / "notes/data/asked.csv").write_text("input\n" + "".join(f"secret {n}\n" for n in range(10)))
    (folder / "notes/references/old.md").write_text(SIGNS)
    subprocess.run(["git", "init", "-q", folder], check=True)
    commit()
    (folder / "notes/references/old.md").unlink()
    (folder / "notes/references/new.md").write_text(GREETS + SIGNS)
    commit()
    (folder / "notes/references/new.md").write_text("Uncommitted.")
    study = Study.load(folder, tmp_path / "runs", models={"target": target})
    run = study.compare("git:HEAD~1", "git:HEAD", progress=False)
    assert (run.verdict, run.result["rose"]) == ("better", ["greets"])
    assert len(seen) == 2 and not any("secret" in prompt or "Uncommitted" in prompt for prompt in seen)
    assert "references/old.md" in run.diff and "references/new.md" in run.diff


def test_two_models_share_one_judge_and_each_has_its_own_cost(tmp_path, server, cli):
    model = {"model": "openai/small", "api_base": server.url, "input_price": 1, "output_price": 2}
    criteria = [*CRITERIA, {"id": "asked", "judge": "Does it say Noted?"}]
    folder = write_study(tmp_path, 3, models={"target": model}, criteria=criteria, repeats=1)
    large = "model:{model: openai/large, input_price: 10, output_price: 20}"
    result = cli("compare", folder, "model:openai/small", large, "--name", "models").data
    calls = Run.load("models", tmp_path / "runs").calls
    assert calls.groupby(["role", "model"]).size().to_dict() == {
        ("judge", "openai/small"): 6,
        ("target", "openai/large"): 3,
        ("target", "openai/small"): 3,
    }
    assert result["a"]["tokens"] == result["b"]["tokens"] and result["a"]["tokens"]["input"] > 0
    assert result["b"]["usd"] == pytest.approx(10 * result["a"]["usd"])
    assert result["b"]["usd"] == pytest.approx(calls.query("model == 'openai/large'").usd.sum())


def test_the_blind_review_names_the_sides_only_in_its_tally(study, cli, tmp_path):
    cli("compare", study, "notes.md", "greets.md", "--name", "up")
    assert "greets.md" not in cli("vote", "up", as_json=False).stdout
    review = Review.load("up", tmp_path / "runs")
    review.vote_all({pair.case.id: "A" if "Hello" in pair.blind["A"] else "B" for pair in review.ballot})
    assert (review.tally()["new"], review.decisions) == (10, ())
    assert "The votes prefer greets.md" in cli("review", "up", as_json=False).stdout


def test_it_resumes_without_paying_twice_and_only_with_the_same_sides(study, tmp_path):
    loaded = Study.load(study, tmp_path / "runs")
    whole = loaded.compare("notes.md", "greets.md", "whole", progress=False).result
    lines = (tmp_path / "runs/whole/journal.jsonl").read_bytes().splitlines(keepends=True)
    for kept in (3, 4, 70):
        (tmp_path / f"runs/{kept}").mkdir()
        (tmp_path / f"runs/{kept}/journal.jsonl").write_bytes(b"".join(lines[:kept]))
        assert loaded.compare("notes.md", "greets.md", str(kept), progress=False).result == whole | {"run": str(kept)}
    for a, b in (("notes.md", "signs.md"), ("signs.md", "greets.md")):
        with pytest.raises(CannotResume):
            loaded.compare(a, b, "whole")
    assert Run.load("whole", tmp_path / "runs").result == whole


def test_both_sides_share_the_budget(study, tmp_path):
    def within(calls):
        return Study.load(study, tmp_path / "runs", budget={"calls": calls}).compare("notes.md", "greets.md")

    assert within(45).result["calls"] == 40
    with pytest.raises(BudgetError, match="needs 20 calls"):
        within(19)


def test_errors_cannot_hide_a_fall(study, tmp_path):
    def target(messages):
        if GREETS.strip() in messages[0]["content"] and messages[-1]["content"].endswith(("0", "5")):
            raise ValueError("too long")
        return f"Hello. Noted {messages[-1]['content']}. Regards"

    loaded = Study.load(write_study(tmp_path, 30, repeats=1), tmp_path / "runs", models={"target": target})
    with pytest.raises(Inconclusive, match="18 of B's checks are unscored"):
        loaded.compare("notes.md", "greets.md", progress=False)


@pytest.mark.parametrize(("side", "said"), [("absent.md", "no file or folder"), ("git:HEAD", "in no git repository")])
def test_a_side_that_cannot_be_read_costs_nothing(study, cli, tmp_path, side, said):
    done = cli("compare", study, "notes.md", side)
    assert done.exit_code == 2 and said in done.data["error"]
    assert not list(tmp_path.glob("runs/*/journal.jsonl"))


def test_a_function_is_named_as_it_is_for_the_option_model(study, cli):
    (study / "other.py").write_text("def reply(messages):\n    return 'Hello. Noted'\n")
    assert cli("compare", study, "notes.md", "model:other.py:reply").data["rose"] == ["greets"]
