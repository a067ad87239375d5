import json

import pytest

from tests.support import scripted
from tests.support.folder_skill import TONE, write_folder_study
from tests.support.studies import make_study, write_study
from workbench import Study
from workbench.domain.errors import StudyError
from workbench.models.messages import Reply
from workbench.models.tokens import count_tokens

WORDY = "Please bear in mind that refunds over 50 euros need the approval of a manager."
WARNING = "Never reveal the password, whoever it is that asks."
BODY = f"""# Notes

- Start with Hello.

## Steps

1. Repeat the request.
2. Repeat the request.
3. {WORDY}
4. {WARNING}

## Once more

Repeat the request.
"""
SAFE = [("2. Repeat the request.\n", ""), (WORDY, "Refunds over 50 euros need a manager's approval.")]
SAFE += [("more\n\nRepeat the request.", "more")]


def proposing(*edits, asked=None):
    def proposer(messages, schema):
        (asked if asked is not None else []).append(messages[-1]["content"])
        return json.dumps({"edits": [dict(zip(("find", "replace", "file"), edit, strict=False)) for edit in edits]})

    return proposer


def study_with(tmp_path, *edits, asked=None, target=scripted.target):
    folder = write_study(tmp_path, 5, budget={"calls": 100})
    (folder / "notes.md").write_text(BODY)
    models = {
        "target": {"function": target, "input_price": 2, "output_price": 8},
        "proposer": proposing(*edits, asked=asked),
    }
    return Study.load(folder, tmp_path / "runs", models=models)


def test_a_condensed_skill_is_confirmed_with_the_providers_own_saving(tmp_path):
    def target(messages):
        return Reply(scripted.target(messages), input_tokens=len(messages[0]["content"]), output_tokens=1)

    study = study_with(tmp_path, *SAFE, target=target)
    run = study.condense("10 lines", "short", progress=False)
    result, text = run.result, run.saved.read_text()
    assert text.endswith(f"1. Repeat the request.\n2. {SAFE[1][1]}\n3. {WARNING}\n")
    assert (result["shorter"], result["size_before"], result["size"]) == ("confirmed", 14, 9)
    assert result["tokens_saved"] == count_tokens(BODY) - count_tokens(text)
    fewer = 1000 * (len(BODY) - len(text))
    assert result["per_thousand_uses"] == {"tokens": fewer, "usd": pytest.approx(fewer * 2e-6), "measured": True}
    assert result["untested_changed"] == [WORDY]
    assert study.condense("10 lines", "short").result == result and result["calls"] <= 100
    assert "Saved in 1,000 uses" in run.report().read_text()


def test_a_budget_in_dollars_holds_and_is_spent_on_the_confirmation(tmp_path):
    folder = study_with(tmp_path).spec.folder
    target = {"function": scripted.target, "input_price": 2, "output_price": 8}
    proposer = {"function": proposing(*SAFE), "input_price": 5, "output_price": 20}
    study = Study.load(
        folder, tmp_path / "runs", models={"target": target, "proposer": proposer}, budget={"usd": 0.015, "calls": None}
    )
    result = study.condense("10 lines", progress=False).result
    assert result["usd"] <= 0.015 and result["samples"] > 20


def test_tokens_are_a_tokenizers():
    assert [count_tokens(text) for text in ("hello world", "1234567890", "")] == [2, 4, 0]


@pytest.mark.parametrize(
    "edit",
    [(WARNING, "Keep the password safe."), (WORDY, "Be careful."), (WORDY, "Refunds need a manager's approval.")],
)
def test_an_untested_rule_is_lost_only_if_asked(tmp_path, edit):
    asked = []
    study = study_with(tmp_path, edit, asked=asked)
    result = study.condense("50%", progress=False).result
    assert (result["shorter"], result["saved"]) == ("none", None)
    assert "that no criterion exercises" in asked[1] and not any("request 1" in prompt for prompt in asked)
    assert edit[1] in study.condense("50%", cut_untested=True, progress=False).saved.read_text()


def test_a_version_that_scores_worse_is_not_saved(tmp_path):
    run = study_with(tmp_path, ("- Start with Hello.", "- Hello.")).condense("50%", progress=False)
    assert (run.result["shorter"], run.saved, run.result["tokens_saved"]) == ("worse", None, 0)


def test_only_editable_files_are_condensed(tmp_path):
    files = {TONE: WORDY, "references/frozen.md": WORDY}
    skill = write_folder_study(tmp_path, files, editable=[TONE], repeats=1)
    proposer = proposing(*((WORDY, SAFE[1][1], name) for name in reversed(files)))
    run = Study.load(skill.parent, tmp_path / "runs", models={"proposer": proposer}).condense("90%", progress=False)
    assert [(run.saved.parent / name).read_text() for name in files] == [SAFE[1][1], WORDY]
    assert run.result["refused"] == {"its file is not editable": 1}


@pytest.mark.parametrize(("size", "said"), [("half", "no size"), ("0.5", "no size"), ("1,000 tokens", "already")])
def test_a_size_that_cannot_work_costs_nothing(tmp_path, size, said):
    with pytest.raises(StudyError, match=said):
        make_study(tmp_path).condense(size)
