import json
from dataclasses import replace

import pytest

from tests.drafting.shop import card, open_drafter, output_shown, write_shop
from tests.support.studies import write_study
from workbench import JudgeCheck, Study
from workbench.domain.errors import StoreError, StudyError

STRICTER = "An apology that blames the customer is no apology."
REPLIES = ["Sorry, we erred on {}.", "Sorry, but you erred on {}.", "Nothing to say on {}."]


def judge(messages):
    output = output_shown(messages)
    passes = "Sorry" in output and not (STRICTER in messages[0]["content"] and "you" in output)
    return json.dumps({"q1": {"answer": "yes" if passes else "no", "evidence": "Sorry", "reason": "It looked."}})


def proposing(text):
    def proposer(messages, schema):
        name = schema["properties"]["edits"]["items"]["properties"]["criterion"]["enum"][0]
        return json.dumps({"edits": [{"criterion": name, "hypothesis": "h", "find": "", "replace": text}]})

    return proposer


def open_check(tmp_path, cases=12, judge=judge, proposer=None):
    if not (tmp_path / "shop").exists():
        write_shop(
            tmp_path,
            "skill: shop.md  # mine\n",
            cases=[str(n) for n in range(cases)],
            criteria=[{"id": "sorry", "judge": "Does it apologise?"}],
        )

    def target(messages):
        return REPLIES[int(messages[-1]["content"]) % 3].format(messages[-1]["content"])

    return JudgeCheck(
        open_drafter(tmp_path / "shop", judge=judge, target=target, proposer=proposer or proposing(STRICTER))
    )


def label_all(check, cases):
    check.fetch_more(cases)
    for item, _ in check.queue():
        check.label(item, "we erred" in item.output.text)


def test_agreement_and_kappa_outlive_the_runs(tmp_path):
    label_all(open_check(tmp_path), 12)
    (tmp_path / "runs").rename(tmp_path / "old")
    check = open_check(tmp_path)
    assert check.agreement().unjudged == 12
    check.judge_labelled()
    agreement = check.agreement()
    assert agreement.share.value == pytest.approx(2 / 3) and agreement.kappa == pytest.approx(0.4)
    assert {each.label.item.output.text[:14] for each in agreement.disagreements} == {"Sorry, but you"}


def test_doubtful_outputs_come_first(tmp_path):
    asked = set()

    def wavering(messages):
        output = output_shown(messages)
        again = output in asked and "on 7" in output
        asked.add(output)
        return json.dumps({"q1": {"answer": "no"}}) if again else judge(messages)

    check = open_check(tmp_path, judge=wavering)
    check.fetch_more(12)
    (first, doubt), (second, _), (third, _), *_ = check.queue()
    assert first.case.input == "7" and "twice" in doubt.why
    assert ("Sorry" in second.output.text) != ("Sorry" in third.output.text)


def test_labels_can_be_changed_and_count_only_for_their_wording(tmp_path):
    check = open_check(tmp_path, 3)
    check.fetch_more()
    first, second, _ = (item for item, _ in check.queue())
    check.label(first, True)
    check.path.write_text(check.path.read_text().rstrip())
    for item, passed in ((first, False), (second, True), (second, None)):
        check.label(item.id, passed)
    assert [(label.item.id, label.passed) for label in check.labels()] == [(first.id, False)]
    assert check.agreement().kappa is None and len(check.queue()) == 2
    check.drafter.change(replace(card(check.drafter, "sorry").criterion, argument="Is it rude?"))
    assert (check.agreement().outdated, check.agreement().share) == (1, None)


@pytest.mark.parametrize(
    ("line", "message"), [('{"format": 2}', "newer"), ('{"format": 1}', "line 1"), ("[]", "not a label")]
)
def test_a_damaged_labels_file_is_named(tmp_path, line, message):
    check = open_check(tmp_path)
    check.path.write_text(line)
    with pytest.raises(StoreError, match=message):
        check.agreement()


def test_tuning_gives_the_judge_better_instructions(tmp_path):
    check = open_check(tmp_path, 45)
    with pytest.raises(StudyError, match="at least 6"):
        check.tune()
    label_all(check, 45)
    run = check.tune()
    assert (run.verdict, run.result["held_out"]) == ("improved", True) and run.lift == pytest.approx(1 / 3, abs=0.15)
    assert STRICTER in Study.load(tmp_path / "shop").spec.judge_instructions
    assert "# mine" in (tmp_path / "shop/study.yaml").read_text()
    check.judge_labelled()
    assert check.agreement().kappa == 1 and "flatter" in repr(check.agreement())


def test_a_finished_tuning_is_shown_again_and_leaves_later_instructions_alone(tmp_path):
    check = open_check(tmp_path, 45)
    label_all(check, 45)
    first = check.tune("tuned")
    assert check.tune("tuned").result == first.result
    (tmp_path / "shop/later.md").write_text("Be fair.")
    check.drafter.set_key("judge_instructions", "later.md")
    assert check.tune("tuned").result == first.result
    assert Study.load(tmp_path / "shop").spec.judge_instructions.strip() == "Be fair."


def test_a_judge_that_only_grows_strict_is_not_adopted(tmp_path):
    def sulky(messages):
        return json.dumps({"q1": {"answer": "no" if "Fail all" in messages[0]["content"] else "yes"}})

    check = open_check(tmp_path, 45, sulky, proposing("Fail all of them."))
    label_all(check, 45)
    assert check.tune().verdict == "no_gain" and Study.load(tmp_path / "shop").spec.judge_instructions is None


def test_labelling_from_the_command(cli, tmp_path):
    folder = write_study(tmp_path, 3, criteria=["Does it say Noted?"])
    first, second, _ = (each["item"] for each in cli("label", folder, "--more", 3).data["next"])
    data = cli("label", folder, "--pass", first, "--fail", second).data
    assert (data["agreement"], data["kappa"], data["unlabelled"], data["calls"]) == (0.5, 0, 1, 0)
    assert [each["item"] for each in data["disagreements"]] == [second]
    assert "at least 6" in cli("tune-judge", folder).data["error"]
