import itertools
import json

import pytest

from tests.runners.acting import write
from tests.support import scripted
from tests.support.abilities import pretend
from tests.support.studies import SKILL, make_study, write_study
from workbench import Study
from workbench.domain.description import with_description
from workbench.domain.errors import Inconclusive, StudyError
from workbench.formats.study.skill_file import read_skill

RIVALS = [{"name": "filing", "description": "Files a memo."}, {"name": "music", "description": "Plays a tune."}]
MEMOS = {"should_trigger": [f"memo {n}" for n in range(12)], "should_not_trigger": [f"tune {n}" for n in range(6)]}


def triggers(tmp_path, queries=MEMOS, **keys):
    return make_study(tmp_path, 2, triggers=queries, **keys).triggers()


def test_precision_recall_and_who_took_each_miss(tmp_path):
    queries = {
        "should_trigger": ["note a", "note b", "note c", "memo", "zebra"],
        "should_not_trigger": ["Write", "tune"],
    }
    run = triggers(tmp_path, queries, rivals=RIVALS).measure(progress=False)
    rates = run.result["triggers"]
    assert (rates["recall"], rates["precision"], rates["misses"]) == (0.6, 0.75, {"filing": 3, "none": 3})
    assert (run.kind, run.score, run.result["control"]) == ("triggers", None, None)
    assert "memo -> filing (3)" in repr(run)
    assert "Who took the misses" in run._repr_html_()


def test_asking_the_same_queries_again_does_not_narrow_the_intervals(tmp_path):
    queries = {"should_trigger": ["note a", "note b", "memo a", "memo b"], "should_not_trigger": ["tune"]}
    few, many = (triggers(tmp_path, queries, repeats=n).measure(progress=False).result["triggers"] for n in (2, 20))
    assert many["recall_interval"] == pytest.approx(few["recall_interval"])
    assert many["recall_interval"][0] < 0.25 and many["precision_interval"][0] < 0.7


def test_precision_is_unknown_with_no_query_that_should_not_trigger(tmp_path):
    layer = triggers(tmp_path, {"should_trigger": ["note a", "note b"]})
    assert "Precision: unknown, as no query that should not trigger" in repr(layer.measure(progress=False))
    with pytest.raises(StudyError, match="Add near misses"):
        layer.improve()


def test_an_unreadable_pick_is_no_miss(tmp_path):
    def chooser(messages):
        return json.dumps({"skill": "invented" if messages[-1]["content"] == "memo 0" else " Notes "})

    result = triggers(tmp_path, functions={"target": chooser}, repeats=1).measure(progress=False).result
    assert (result["triggers"]["recall"], result["errors"]) == (1, 1)


def test_the_model_sees_only_descriptions_in_an_order_that_varies(tmp_path):
    lists = []

    def chooser(messages):
        lists.append(messages[0]["content"])
        return '{"skill": "notes"}'

    triggers(tmp_path, functions={"target": chooser}, rivals=RIVALS, repeats=1).measure(progress=False)
    assert len({text.index("- notes: Write a note.") for text in lists}) > 2
    assert not any("Repeat the request" in text for text in lists)


def test_rivals_come_from_a_folder_of_skills_without_the_skill_itself(tmp_path):
    files = {"a/SKILL.md": "name: alpha\ndescription: >\n  First\n  one.", "beta.md": "description: Second."}
    files |= {"notes-v2.md": "description: A copy.", "README.md": "title: No skill"}
    write(tmp_path, {f"others/{name}": f"---\n{front}\n---\nText.\n" for name, front in files.items()})
    assert triggers(tmp_path, rivals=["others"]).rivals == {"alpha": "First one.", "beta": "Second."}


@pytest.mark.parametrize("strategy", ["pooled", "stepwise"])
def test_only_the_description_improves_and_it_can_be_promoted_and_rolled_back(tmp_path, strategy):
    original = "\ufeff---\r\nname: notes\r\ndescription: >\r\n  Write a\r\n  note.\r\nlicense: MIT\r\n---\r\nBody.\n"
    skill, prompts = write(tmp_path, {"notes.md": original}) / "notes.md", []

    def proposer(messages, schema):
        prompts.append(str(messages))
        return scripted.proposer(messages, schema)

    run = triggers(tmp_path, strategy=strategy, functions={"proposer": proposer}).improve(progress=False)
    improved = original.replace(">\r\n  Write a\r\n  note.", '"Write a note. Use it for a memo too."').encode()
    assert (run.kind, run.verdict, run.saved.read_bytes()) == ("triggers-improve", "improved", improved)
    assert (run.result["triggers_before"]["recall"], run.result["triggers"]["recall"]) == (0, 1)
    assert "Before and after" in run._repr_html_()

    held_out = set(run.record.holdout)
    assert {sample.phase for sample in run.record.samples.values() if sample.key.case in held_out} == {"confirm"}
    assert not any(f'"{run.record.cases[case].input}"' in prompt for case in held_out for prompt in prompts)
    assert all(text in prompts[0] for text in ("description of a skill", "Body.", "proofreader", 'Input: "memo '))

    run.promote()
    assert skill.read_bytes() == improved
    run.rollback()
    assert skill.read_bytes() == original.encode()


@pytest.mark.parametrize("strategy", ["pooled", "stepwise"])
def test_edits_that_fit_alone_never_add_up_to_over_1024_characters(tmp_path, strategy):
    write(tmp_path, {"notes.md": SKILL.replace("Write a note.", "Write a note. " + "x" * 900)})
    words = ["memo", "letter", "card"]

    def proposer(messages):
        edits = [{"criterion": "triggers", "replace": f"For a {word}. {'y' * 60}"} for word in words]
        words.append(words.pop(0))
        return json.dumps({"edits": edits})

    queries = {"should_trigger": [f"{word} {n}" for word in words for n in range(6)], "should_not_trigger": ["tune"]}
    run = triggers(tmp_path, queries, strategy=strategy, functions={"proposer": proposer}).improve(progress=False)
    assert 914 < len(read_skill(run.saved).description) <= 1024


def test_a_control_tells_a_bad_description_from_a_broken_measurement(tmp_path):
    assert triggers(tmp_path).measure(progress=False).result["control"]["works"]
    calls = []

    def never(messages):
        calls.append(messages)
        return '{"skill": "none"}'

    layer = triggers(tmp_path, functions={"target": never})
    with pytest.raises(Inconclusive, match="picked 0 of 4 times, so the fault is not in the description"):
        layer.improve(progress=False)
    assert len(calls) <= 14
    assert "the skill was never picked" in repr(layer.measure(progress=False))


def test_a_finished_run_costs_nothing_to_run_again(tmp_path):
    first, again = (triggers(tmp_path).improve("run", progress=False).result for _ in range(2))
    assert first == again


def test_a_tiny_proposer_drafts_and_edits_a_line_at_a_time(tmp_path, monkeypatch):
    pretend(monkeypatch, follows_long_prompts=False)
    numbers = itertools.count()

    def tiny(messages):
        request = messages[-1]["content"]
        if request.startswith("Skill:"):
            return f"{'tune' if 'something else' in request else 'memo'} {next(numbers)}"
        return "a memo."

    layer = make_study(tmp_path, 2, functions={"proposer": tiny}).triggers()
    layer.draft(24, progress=False)
    assert [query.query[:4] for query in layer.queries if query.should_trigger] == ["memo"] * 12
    assert read_skill(layer.improve(progress=False).saved).description == "Write a note. Use for a memo."


def test_the_command_drafts_queries_that_the_next_run_finds(tmp_path, cli):
    folder = write_study(tmp_path)
    assert "--draft" in cli("triggers", folder).data["error"]
    drafted = cli("triggers", folder, "--draft", "--count", 8).data
    assert len(drafted["drafted_queries"]) == cli("check", folder).data["trigger_queries"] == 8
    assert cli("triggers", folder).data["triggers"]["recall"] == 0.5

    file = folder / "notes-drafted-triggers.json"
    file.write_text(file.read_text().replace("true", "false", 1))
    cli("triggers", folder, "--draft")
    rows = json.loads(file.read_text())
    assert (len(rows), rows[0]["should_trigger"]) == (20, False)


def test_a_skill_folder_with_nothing_else_can_be_drafted_for(tmp_path):
    folder = write(tmp_path, {"notes/SKILL.md": SKILL}) / "notes"
    layer = Study.load(folder, tmp_path / "runs", draft=True, models={"target": scripted.reply}).triggers()
    layer.draft(progress=False)
    assert layer.queries == Study.load(folder).spec.trigger_queries != ()
    assert layer.measure(progress=False).result["triggers"]["precision"] == 1


@pytest.mark.parametrize(
    ("skill", "message"),
    [("No front matter.", "has no description"), (SKILL.replace("Write", "x" * 1100), "Shorten it to 1,024")],
)
def test_a_description_that_cannot_be_improved_is_named(tmp_path, skill, message):
    write(tmp_path, {"notes.md": skill})
    with pytest.raises(StudyError, match=message):
        triggers(tmp_path).improve()


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "front",
    [
        "description: «Old text»\nname: a",
        "name: a\ndescription: «Old: with a colon\n  and more»\nlicense: MIT",
        "name: é😀\ndescription:   «'It''s\n  old'»  # keep this\n",
        "description: «|-\n  One.\n\n  description: two»\n\n# A comment\nname: a",
        'metadata:\n  description: inner\n"description":\n  «Old»',
    ],
)
def test_no_other_byte_changes(tmp_path, front, newline):
    before, rest = f"---\n{front}\n---\n\ndescription: in the body\n---\n".replace("\n", newline).split("«")
    old, after = rest.split("»")
    description = 'Use for: "notes" # and \\ 漢字.'
    saved = with_description(before + old + after, description)
    assert saved == before + json.dumps(description, ensure_ascii=False) + after
    assert read_skill(write(tmp_path, {"a.md": saved}) / "a.md").description == description
