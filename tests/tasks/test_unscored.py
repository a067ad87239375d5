"""Unscored checks never help a check for drift or a comparison to pass."""

import pytest

from tests.support.studies import make_study, write_study
from tests.tasks.test_improve import proposing

MODEL = """
import pathlib

def reply(messages):
    broken = pathlib.Path(__file__).with_name("broken")
    if broken.exists() and int(messages[-1]["content"].split()[1]) < int(broken.read_text()):
        return {}
    return "Noted"
"""


def verify(cli, tmp_path, failure, failing, *options):
    study = write_study(
        tmp_path, 30, criteria=[{"not_contains": "refund"}], models={"target": {"python": "m.py:reply"}}
    )
    (study / "m.py").write_text(MODEL.format(failure))
    assert cli("baseline", study, "--name", "release").data["score"] == 1
    (study / "broken").write_text(str(failing))
    result = cli("verify", study, "--against", "release", "--junit", tmp_path / "junit.xml", *options)
    return result.exit_code, (tmp_path / "junit.xml").read_text()


@pytest.mark.parametrize("options", [(), ("--min-pass-rate", 0.95)])
@pytest.mark.parametrize(("failure", "status", "element"), [("''", 1, "<failure"), ("1 / 0", 5, "<error")])
def test_a_model_that_stopped_answering_does_not_pass(cli, tmp_path, options, failure, status, element):
    code, junit = verify(cli, tmp_path, failure, 6, *options)
    assert code == status
    assert element in junit


def test_unscored_checks_that_cannot_matter_pass_and_are_shown(cli, tmp_path):
    code, junit = verify(cli, tmp_path, "1 / 0", 1, "--min-pass-rate", 0.9)
    assert code == 0
    assert "3 checks are unscored" in junit


def test_the_originals_errors_do_not_hide_where_the_new_version_fails(tmp_path):
    def target(messages):
        number, edited = int(messages[-1]["content"].split()[1]), "Try" in messages[0]["content"]
        if number in errors:
            return f"Wrong {number}" if edited else 1 / 0
        return f"Right {number}" if edited and number % 2 else f"Wrong {number}"

    errors = set()
    functions = {"target": target, "proposer": proposing(("", "- Try this."))}
    study = make_study(tmp_path, 30, criteria=[{"contains": "Right"}], functions=functions)
    sound = study.improve()
    assert sound.verdict == "improved"
    errors |= set([int(case[1:]) for case in sound.result["confirmed_on"] if int(case[1:]) % 2 == 0][:2])
    functions["proposer"] = proposing(("", "- Try this."))
    assert (
        make_study(tmp_path, 30, criteria=[{"contains": "Right"}], functions=functions).improve().verdict == "unproven"
    )
