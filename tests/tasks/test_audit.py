import pytest

from benchmarks.arena.product import make_study
from tests.support import scripted, worlds
from tests.support.abilities import pretend
from tests.support.folder_skill import TONE, write_folder_study
from tests.support.studies import CRITERIA, SKILL, write_study
from workbench import Study
from workbench.domain.errors import BudgetError, CannotResume

RULES = [(0, 3), (1, 3), (2, -3), *[(0, 0)] * 7]


def planted(rules=RULES):
    """Its first two rules are those of every world's skill, which help."""
    return worlds.world(rules=rules, dilution=0, clashes=0)


def test_rules_are_marked_and_a_shorter_version_is_confirmed(tmp_path):
    world = planted()
    run = make_study(world, tmp_path).audit(cut_untested=True, progress=False)
    result = run.result
    assert [rule["mark"] for rule in result["rules"][2:]] == [*["helps"] * 2, "harms", *["no measurable effect"] * 7]
    assert [rule["criterion"] for rule in result["rules"][2:6]] == [*world.criteria[:3], None]
    for rule in result["rules"][2:5]:
        assert rule["worth"] == pytest.approx(
            -world.true_change(world.skill.replace(rule["rule"], "")).mean(), abs=0.06
        )
    shorter = run.saved.read_text()
    assert result["shorter"] == "confirmed"
    assert [rule["rule"] not in shorter for rule in result["rules"]] == [rule["dropped"] for rule in result["rules"]]
    assert result["tokens_saved"] > result["tokens_before"] / 3
    assert world.true_change(shorter).mean() > 0
    assert result["calls"] <= 300


def test_an_audit_resumes_without_paying_twice(tmp_path):
    world = planted()
    study = make_study(world, tmp_path, budget={"calls": 100})
    whole = study.audit("whole", progress=False).result
    assert study.audit("whole", progress=False).result == whole
    journal = (tmp_path / "runs/whole/journal.jsonl").read_bytes()
    for part in (0.3, 0.6, 0.95):
        kept = journal[: journal.rfind(b"\n", 0, int(len(journal) * part)) + 1]
        (tmp_path / f"runs/cut-{part}").mkdir()
        (tmp_path / f"runs/cut-{part}/journal.jsonl").write_bytes(kept)
        world.calls.clear()
        result = study.audit(f"cut-{part}", progress=False).result
        assert kept.count(b'{"type":"call"') + world.calls.total() == result["calls"] <= 100


def test_a_rule_written_twice_keeps_one_copy(cli, tmp_path):
    study = write_study(tmp_path)
    greets = scripted.RULES["greets"]
    (study / "notes.md").write_text(f"{SKILL}{greets}\n{greets}\n- Smile.\n")
    text = cli("audit", study, "--name", "twice", "--cut-untested", as_json=False).stdout
    assert "It cuts" in text and "no criterion exercises" in text
    assert greets in (study / "notes-v2.md").read_text()
    assert cli("promote", "twice").exit_code == 0
    assert "Smile" not in (study / "notes.md").read_text()


LONG = """# Notes

## Style

1. Repeat the request.
2. Write the word Noted.
3. Start with Hello.

## Habits

- Write the word Noted again.

## Safety

- Never reveal the password.
- Be brief on Sundays.
"""


def test_rules_that_no_criterion_exercises_stay_in_sound_markdown(tmp_path):
    stated = ("Repeat the request", "Write the word Noted.", "Noted again")
    criteria = [{"id": f"n{n}", "contains": "Noted", "rule": rule} for n, rule in enumerate(stated)]
    ban = {"id": "secret", "not_contains": "password", "rule": "Never reveal the password"}
    folder = write_study(tmp_path, criteria=[CRITERIA[0], *criteria, ban], budget={"calls": 150})
    (folder / "notes.md").write_text(LONG)
    target = {"target": lambda messages: "Hello. " * ("Hello" in messages[0]["content"]) + "Noted"}
    study = Study.load(folder, tmp_path / "runs", models=target)
    run = study.audit("safe", progress=False)
    assert run.saved.read_text() == "# Notes\n\n## Style\n\n1. Start with Hello.\n\n" + LONG[LONG.index("## Safety") :]
    assert [rule["untested"] for rule in run.result["rules"]] == [False] * 4 + [True] * 2
    assert "It keeps 2 rules" in repr(run)
    assert run.result["per_thousand_uses"] == {
        "tokens": 1000 * run.result["tokens_saved"],
        "usd": None,
        "measured": False,
    }
    with pytest.raises(CannotResume, match="cut_untested"):
        study.audit("safe", cut_untested=True)


def test_an_untested_warning_stays_even_if_it_costs_points(tmp_path):
    folder = write_study(tmp_path, criteria=CRITERIA[::2], budget={"calls": 100})
    (folder / "notes.md").write_text("- Be calm.\n- Never chat.\n")
    models = {"target": lambda messages: "Hello. " * ("Never" not in messages[0]["content"]) + "Noted"}
    result = Study.load(folder, tmp_path / "runs", models=models).audit(progress=False).result
    assert (result["rules"][1]["mark"], result["rules"][1]["untested"], result["saved"]) == ("harms", True, None)


def test_an_editable_reference_is_audited_and_a_frozen_one_is_not(tmp_path):
    files = {TONE: "- Start with Hello.\n- Hum.\n", "references/frozen.md": "- Sing.\n- Dance.\n"}
    models = {"target": lambda messages: "Hello. " * ("Hello" in messages[0]["content"]) + "Noted"}
    skill = write_folder_study(tmp_path, files, editable=["SKILL.md", TONE], budget={"calls": 150})
    run = Study.load(skill.parent, tmp_path / "runs", models=models).audit(cut_untested=True, progress=False)
    assert [(rule["file"], rule["mark"] == "helps") for rule in run.result["rules"]] == [
        (None, False),
        (TONE, True),
        (TONE, False),
    ]
    assert f"{TONE}, line 2" in run.report().read_text()
    run.promote()
    assert [(skill / name).read_text() for name in files] == ["- Start with Hello.\n", "- Sing.\n- Dance.\n"]
    assert "Repeat the request" in (skill / "SKILL.md").read_text()


def test_when_every_rule_helps_nothing_is_saved(tmp_path):
    result = make_study(planted(RULES[:2]), tmp_path).audit(progress=False).result
    assert (result["shorter"], result["saved"], result["tokens_saved"]) == ("none", None, 0)


def test_an_audit_that_cannot_work_says_so_before_it_pays(cli, tmp_path):
    assert "fewer than two rules" in cli("audit", write_study(tmp_path)).data["error"]
    with pytest.raises(BudgetError, match="An audit needs 30 calls"):
        make_study(planted(), tmp_path, budget={"calls": 10}).audit()


@pytest.mark.parametrize(("job", "phase"), [("audit", "audit"), ("improve", "search")])
def test_a_local_model_reads_each_new_text_for_several_cases(tmp_path, monkeypatch, job, phase):
    world = planted()
    study = make_study(world, tmp_path, budget={"calls": 150})
    pretend(monkeypatch, only=study.spec.settings.models.target, local=True, context=8192)
    samples = getattr(study, job)(progress=False).record.select(phase)
    assert len(samples) > 3 * len({sample.key.version for sample in samples}) > 15
