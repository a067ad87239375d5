import pytest

import workbench as wb
from tests.support import scripted
from tests.support.studies import SKILL, make_study
from workbench.domain.errors import StoreError, StudyError
from workbench.engine.split import held_out_cases
from workbench.views.review import blind_html, caution_html, review_html
from workbench.widgets.review_page import ReviewPage


@pytest.fixture
def run(tmp_path):
    return make_study(tmp_path).improve("night", progress=False)


def new_side(pair):
    return "A" if "Hello" in pair["A"] else "B"


def test_blind_votes_from_the_command_persist_and_count_for_the_right_version(run, cli):
    shown, cast = cli("vote", "night").data, 0
    while pair := shown["next"]:
        assert shown["votes"] is None and set(pair) == {"case", "input", "A", "B"}
        shown, cast = cli("vote", "night", pair["case"], new_side(pair).lower()).data, cast + 1
    assert cast >= 4
    assert (shown["votes"]["new"], shown["votes"]["original"]) == (cast, 0)
    assert shown["votes"]["interval"] == pytest.approx([0.05 ** (1 / cast), 1])
    review = cli("review", "night").data
    assert {output["winner"] for output in review["outputs"]} == {"new"}
    assert review["outputs"][0]["fixed"] == ["greets", "signs"] and review["diff"] == run.diff
    assert "--- From the new version ---\nHello." in cli("review", "night", as_json=False).stdout


def test_a_few_votes_prove_nothing_and_a_later_vote_replaces_an_earlier(run):
    review = wb.Review(run.record)
    review.vote_all({pair.case.id: new_side(pair.blind) for pair in review.ballot[:4]})
    assert (review.tally()["new"], review.tally()["preferred"]) == (4, None)
    first = review.ballot[0]
    review.vote(first.case.id, "AB".replace(new_side(first.blind), ""))
    review.vote(review.ballot[1].case.id, "tie")
    tally = wb.Review.load("night", run.folder.parent).tally()
    assert (tally["new"], tally["original"], tally["tie"]) == (2, 1, 1)
    assert f"Cases won by the original: {first.case.id}" in repr(
        review_html(wb.Run.load("night", run.folder.parent).record)
    )


def test_a_mistyped_vote_records_none(run):
    review = wb.Review.load("night", run.folder.parent)
    first, second = (pair.case.id for pair in review.ballot[:2])
    with pytest.raises(StudyError, match="Vote A, B or tie"):
        review.vote_all({first: "A", second: "new"})
    with pytest.raises(StudyError, match="Cases that do"):
        review.vote("nowhere", "A")
    assert wb.Review.load("night", run.folder.parent).tally()["left"] == len(review.ballot)


def test_fill_in_gives_every_case_a_blind_pair_and_leaves_the_run_alone(tmp_path, cli):
    study = make_study(tmp_path, 140)
    run = study.improve("night", progress=False)
    before = wb.Review.load("night", study.runs_dir)
    assert len(before.pairs) < 140
    before.vote(before.ballot[0].case.id, "tie")

    paid = cli("fill-in", study.spec.folder, "night").data["calls"]
    review = wb.Review.load("night", study.runs_dir)
    assert len(review.pairs) == 140 and review.tally()["tie"] == 1
    assert wb.Run.load("night", study.runs_dir).result == run.result
    assert cli("fill-in", study.spec.folder, "night").data["calls"] == paid
    assert {pair.sides["A"] for pair in review.ballot} == {"original", "new"}
    assert not any(word in blind_html(review.ballot[0]).markup.lower() for word in ("original", "new", "passed"))

    study.spec.skill.path.write_text("Something else")
    assert "changed since: the skill" in cli("fill-in", study.spec.folder, "night").data["error"]


def test_the_frame_of_checks_holds_both_outputs_of_each_pair(run):
    page = ReviewPage("night", run.folder.parent)
    failed = page.checks.pivot_table(index="criterion", columns="version", values="failed")
    assert failed.loc["greets"].to_dict() == {"original": 1, "new": 0}
    assert len(page.checks) == len(page.review.pairs) * 2 * 3
    assert page.checks.groupby("version")["words"].mean().diff().abs().max() == 2


def test_each_decision_leads_to_the_next_choices(run, cli):
    review, skill = wb.Review.load("night", run.folder.parent), run.record.skill.path
    new = run.saved.read_text()
    steps = [("discard", "unsaved"), ("keep", "kept"), ("promote", "promoted"), ("Roll back", "kept")]
    for decision, standing in steps:
        assert decision.lower().replace(" ", "") in review.decisions
        review.decide(decision)
        assert review.standing == cli("review", "night").data["standing"] == standing
        assert skill.read_text() == (new if standing == "promoted" else SKILL)
    assert review.saved.read_text() == new and "edited after" not in repr(caution_html(review))
    review.saved.write_text("By hand")
    assert "edited after" in repr(caution_html(review))
    with pytest.raises(StudyError, match="no decision"):
        review.decide("ship")


def test_a_version_with_no_gain_is_saved_only_when_kept(tmp_path, cli):
    held_out = []

    def model(messages, schema=None):
        return "Noted" if messages[-1]["content"] in held_out else scripted.reply(messages, schema)

    study = make_study(tmp_path, strategy="stepwise", functions={"target": model})
    held_out += [f"request {case[1:]}" for case in held_out_cases(study.spec)]
    run = study.improve("night", progress=False)
    assert (run.verdict, run.saved) == ("no_gain", None)
    assert not any(pair.held_out for pair in wb.Review(run.record).ballot)  # their outputs are the same
    assert cli("keep", "night").data["saved"].endswith("notes-v2.md")
    assert cli("promote", "night").exit_code == 0


def test_the_newest_finished_improve_run_is_the_default(run, tmp_path):
    runs = run.folder.parent
    other = wb.Study.load(make_study(tmp_path / "other").spec.path, runs)
    other.improve("a-later-one", progress=False)
    other.baseline("z", progress=False)
    assert wb.Review.latest(runs).name == "a-later-one"
    assert wb.Review.latest(runs, tmp_path / "study").name == "night"
    with pytest.raises(StoreError, match="kind `baseline`"):
        wb.Review.load("z", runs)
    with pytest.raises(StudyError, match="needs `name`"):
        ReviewPage(runs_dir=runs).decide("promote")
    ReviewPage("night", runs).decide("promote")
    assert "Hello" in run.record.skill.path.read_text()


def test_with_nothing_to_review_the_page_says_so(tmp_path, cli):
    page = ReviewPage(runs_dir=tmp_path / "runs")
    assert "no run to review" in repr(page) and page.diff() is page.outputs() is None and page.checks.empty
    make_study(tmp_path, functions={"target": lambda _: "Hello Noted Regards"}).improve("night", progress=False)
    assert "no new version" in repr(ReviewPage(runs_dir=tmp_path / "runs"))
    assert "no new version to keep" in cli("keep", "night").data["error"]
