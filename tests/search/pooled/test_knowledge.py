"""Skills that fail for lack of knowledge, with a proposer that writes much at once."""

import json
import re

import pytest

from tests.support.studies import make_study
from workbench.domain.cases import Case
from workbench.domain.edits import Edit
from workbench.search.pooled.reach import Reach, same_cure, same_idea

THINGS = [
    "kettle",
    "lamp",
    "sofa",
    "router",
    "bicycle",
    "mirror",
    "piano",
    "helmet",
    "jacket",
    "toaster",
    "carpet",
    "ladder",
]
CASES = [{"input": f"Order {n}: my {THINGS[n % 12]} broke", "expected": f"desk{n % 12}x"} for n in range(84)]
PADDING = " Ask nothing further, and reply with the name of the desk alone, whatever else the message may say." * 2


def route(tmp_path, *, wrong=False, per_call=12, general=False, name=None, padding=PADDING):
    texts, briefs = [], []

    def target(messages):
        skill, thing = messages[0]["content"], messages[-1]["content"].split()[3]
        texts.append(skill)
        taught = re.search(rf"{thing} goes to (\w+)", skill)
        return taught[1] if taught else f"desk{THINGS.index(thing)}x" if thing in THINGS[:4] else f"No idea: {thing}"

    def proposer(messages):
        briefs.append(messages[-1]["content"])
        failing = list(dict.fromkeys(re.findall(r"No idea: (\w+)", briefs[-1])))[:per_call]
        lines = (f"- A {thing} goes to desk{THINGS.index(thing) + wrong}x.{padding}" for thing in failing)
        lines = [*lines, *(f"- A {thing} goes to nobody." for thing in THINGS[:4] * wrong)]
        edit = {"criterion": "right", "hypothesis": "", "find": "", "general": general}
        return json.dumps({"edits": [edit | {"replace": line} for line in lines]})

    keys = {"criteria": [{"id": "right", "contains_expected": True}], "budget": {"calls": 150}}
    study = make_study(tmp_path, CASES, functions={"target": target, "proposer": proposer}, **keys)
    return study.improve(name, progress=False), set(texts), briefs


@pytest.mark.parametrize("general", [False, True])
def test_a_revision_that_gains_is_shipped_whole_in_few_texts_and_few_calls(tmp_path, general):
    run, texts, briefs = route(tmp_path, general=general)
    assert (run.verdict, run.score) == ("improved", 1)
    assert len(texts) <= 6
    assert len(briefs) <= 3


def test_a_short_revision_that_gains_strikingly_is_shipped_whole_too(tmp_path):
    run, texts, briefs = route(tmp_path, general=True, padding="")
    assert (run.verdict, run.score) == ("improved", 1)
    assert len(texts) <= 6
    assert len(briefs) <= 3
    assert all(0 <= each.low <= each.high <= 1 for each in run.record.rounds)


def test_failures_that_one_call_leaves_reach_the_proposer_again(tmp_path):
    run, _, briefs = route(tmp_path, per_call=2)
    assert run.score == 1
    assert len(briefs) <= 8


@pytest.mark.parametrize("general", [False, True])
def test_a_revision_that_harms_is_not_shipped(tmp_path, general):
    run, *_ = route(tmp_path, wrong=True, general=general)
    assert (run.verdict, run.saved) == ("no_gain", None)


def test_a_run_cut_off_anywhere_resumes_to_the_same_version(tmp_path):
    whole, *_ = route(tmp_path, per_call=2, name="whole")
    lines = (whole.folder / "journal.jsonl").read_bytes().splitlines(keepends=True)
    for end in [number for number, line in enumerate(lines, 1) if b'"stage/' in line and b'"choice"' in line][:6]:
        (cut := whole.folder.with_name(f"cut-{end}")).mkdir()
        (cut / "journal.jsonl").write_bytes(b"".join(lines[:end]))
        result = route(tmp_path, per_call=2, name=cut.name)[0].result
        assert (result["version"], result["calls"]) == (whole.result["version"], whole.result["calls"])


@pytest.mark.parametrize(
    ("edit", "reach"),
    [
        (Edit("", "A kettle is for the kitchen desk.", seen=("0", "1")), {"0", "4"}),
        (Edit("", "Say that it broke, and be brief.", seen=("0", "1")), None),
        (Edit("", "A sofa is for the furniture desk.", seen=("0", "1")), None),
        (Edit("", "Be brief, even about a kettle.", seen=("0",), general=True), None),
        (Edit("", "Small appliances are for the kitchen desk.", seen=("0", "1"), cures=("0",)), {"0"}),
    ],
)
def test_an_edits_reach(edit, reach):
    cases = {str(n): Case(str(n), f"My {THINGS[n % 4]} broke") for n in range(8)}
    assert Reach(cases).of(edit, failing={"0", "1"}) == reach


def test_edits_that_say_the_same_are_alternatives_unless_written_together():
    texts = ["Open every reply with a warm greeting by name.", "Always open the reply with a warm greeting, by name."]
    other = Edit("", "Quote the order number in the closing line.", reply="c")
    assert same_idea([Edit("", texts[0], reply="a"), Edit("", texts[1], reply="b"), other])[0, 1:].tolist() == [1, 0]
    assert not same_idea([Edit("", text, reply="a") for text in texts]).any()


def test_edits_written_blind_for_one_failure_are_alternatives():
    first = Edit("", "A guide is docs.", "type", cures=("a", "b"), reply="1")
    others = [
        Edit("", "Manuals count as documentation.", "type", cures=("b",), reply="2"),
        Edit("", "A crash is a fix.", "type", cures=("c",), reply="2"),
        Edit("", "Use eight words.", "short", cures=("a",), reply="2"),
        Edit("", "So is a tutorial.", "type", cures=("a",), reply="1"),
        Edit("", "Even a translated one.", "type", cures=("a",), reply="3"),
    ]
    assert same_cure([first, *others], {others[-1].id: [first.id]})[0, 1:].tolist() == [1, 0, 0, 0, 0]
