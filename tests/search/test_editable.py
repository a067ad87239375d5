import json

import pytest

from tests.support import folder_skill
from tests.support.folder_skill import RIGHT, SIGNED, TONE, WRONG, files_in, write_folder_study
from tests.support.studies import SKILL
from workbench import Review, Study, show
from workbench.batch.carry_over import carry_over
from workbench.domain.errors import CannotResume, StudyError
from workbench.domain.skill import MAIN


def load(tmp_path, proposer=folder_skill.reply, **keys):
    return Study.load(
        tmp_path / "study", tmp_path / "runs", models={"target": folder_skill.reply, "proposer": proposer}, **keys
    )


def answer(request):
    schema = request.get("response_format", {}).get("json_schema", {}).get("schema")
    if request.get("tools") and request["messages"][-1]["role"] != "tool":
        call = {"name": request["tools"][0]["function"]["name"], "arguments": json.dumps({"path": TONE})}
        return {"content": None, "tool_calls": [{"id": "1", "type": "function", "function": call}]}
    return folder_skill.reply(request["messages"], schema)


@pytest.mark.parametrize(("strategy", "tool_calling"), [("pooled", True), ("stepwise", False)])
def test_a_fault_in_a_reference_file_is_mended_there(cli, server, tmp_path, strategy, tool_calling):
    server.answer = answer
    skill = write_folder_study(tmp_path, strategy=strategy, models={"target": server.model(tool_calling=tool_calling)})
    before = files_in(skill)
    result = cli("improve", tmp_path / "study", "--name", "first").data
    assert (result["verdict"], result["score"], result["frozen"]) == ("improved", 1, [])
    assert files_in(skill) == before
    assert f"+++ b/{TONE}\n@@ -1,3 +1,3 @@\n # Tone\n \n-Start with Yo." in cli("review", "first").data["diff"]

    cli("promote", "first")
    assert files_in(skill) == {"SKILL.md": SIGNED.encode(), TONE: RIGHT.encode()}
    assert cli("improve", tmp_path / "study", "--name", "first").data["calls"] == result["calls"]
    verified = cli("verify", tmp_path / "study", "--against", "first").data
    assert (verified["score"], verified["changed"]) == (1, {})
    cli("rollback", "first")
    assert files_in(skill) == before


@pytest.mark.parametrize(("editable", "frozen"), [(None, TONE), ("references/*.md", "SKILL.md")])
def test_the_result_names_a_frozen_file_and_the_line_that_opens_it(tmp_path, editable, frozen):
    skill = write_folder_study(tmp_path, editable=editable)
    run = load(tmp_path).improve("first", progress=False)
    assert (run.result["frozen"], run.score) == ([frozen], pytest.approx(2 / 3))
    assert files_in(run.saved.parent)[frozen] == files_in(skill)[frozen]
    opened = json.loads(repr(run).partition("`editable: ")[2].partition("`")[0])
    with pytest.raises(CannotResume, match="`editable`"):
        load(tmp_path, editable=opened).improve("first", progress=False)
    assert load(tmp_path, editable=opened).improve(progress=False).score == 1


@pytest.mark.parametrize(
    ("file", "part"),
    [(None, TONE), ("tone.md", TONE), (".\\notes\\references\\tone.md", TONE), ("skill.md", MAIN), ("../x", "../x")],
)
def test_an_edit_goes_to_the_file_that_it_means(tmp_path, file, part):
    write_folder_study(tmp_path, budget={"rounds": 1})
    reply = json.dumps({"edits": [{"file": file, "find": "with  Yo", "replace": "with Hello"}]})
    run = load(tmp_path, lambda messages, schema: reply).improve(progress=False)
    [edit] = run.record.edits.values()
    assert (edit.part, run.record.decisions[edit.id].status == "refused") == (part, part != TONE)


def test_max_growth_holds_for_all_the_files_together(tmp_path):
    edits = [{"file": "tone.md", "find": "Yo.", "replace": "Hello. Always do."}]
    write_folder_study(tmp_path, strategy="stepwise", max_growth=25, first_edits=edits)
    run = load(tmp_path).improve(progress=False)
    assert list(run.record.changes_at(run.record.final_version)) == [TONE]
    assert "it makes the skill longer than `max_growth` allows" in run.result["refused"]


def test_the_rules_of_an_editable_file_are_shaded(tmp_path):
    criteria = [{"id": "greets", "contains": "Hello", "rule": "Start with Yo."}]
    write_folder_study(tmp_path, criteria=criteria)
    assert not load(tmp_path, editable="SKILL.md").baseline(progress=False).patterns().rules["checks"].any()
    found = load(tmp_path).baseline(progress=False).patterns()
    assert found.rules.dropna(subset="rate")[["file", "line", "rate"]].to_numpy().tolist() == [[TONE, 3, 1]]
    assert TONE in show.shaded_skill(found).page and f"{TONE}, line 3" in show.main_findings(found).page


def test_carry_over_samples_every_file_of_the_version(tmp_path):
    write_folder_study(tmp_path)
    run = load(tmp_path).improve(progress=False)
    assert carry_over(load(tmp_path), run.record).score == 1


def test_fill_in_and_verify_take_a_version_that_differs_only_in_a_reference(tmp_path):
    skill = write_folder_study(tmp_path, criteria=[{"id": "greets", "contains": "Hello"}], cases=30)
    run = load(tmp_path, budget={"calls": 70}).improve("first", progress=False)
    assert run.record.changes_at(run.record.final_version) == {TONE: RIGHT}
    assert load(tmp_path).start_fill_in("first").wait().result["outputs"] > 0
    assert [pair.turned(to=True) for pair in Review.load("first", tmp_path / "runs").pairs] == [["greets"]] * 30
    for tone, score in ((WRONG, 0), (RIGHT, 1)):  # put in place by hand, so only its text tells which is in use
        (skill / TONE).write_text(tone)
        checked = load(tmp_path).verify("first", progress=False).result
        assert (checked["score"], checked["lift"], checked["changed"]) == (score, 0, {})


def test_patterns_open_only_text_that_a_version_may_hold(tmp_path):
    files = {"references/secrets.json": "{}", "references/mine.md": WRONG, ".gitignore": "mine.md", "a.md": SKILL}
    write_folder_study(tmp_path, files)
    spec = load(tmp_path, editable=["references/**", "exmples"]).spec
    assert spec.editable == (TONE,)
    assert "`editable` names exmples, which matches no file" in spec.notes[-1]
    for wrong in ("../*.md", True, [{"a": 1}]):
        with pytest.raises(StudyError, match="`editable`"):
            load(tmp_path, editable=wrong)
