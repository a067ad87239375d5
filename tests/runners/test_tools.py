import json
import threading

import pytest

from tests.runners.acting import actor, journals, one_case, only_sample, results, write
from workbench import Study
from workbench.domain.errors import BudgetSpent, Inconclusive, StudyError

PARTS = "Code,Name,Bin\n007,Bolt,A\nN/A,Nut,A\n1.10,Washer,B\n"
FUNCTIONS = '''
from typing import Literal

def convert(amount: float, unit: Literal["kg", "lb"] = "kg"):
    """Convert a weight to grams."""
    return {"grams": amount * {"kg": 1000, "lb": 453}[unit]}

def fail(schema: str):
    raise ValueError(f"no {schema}")

async def stamp(workspace):
    (workspace / "stamp.txt").write_text("stamped")
'''


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("parts.csv", PARTS),
        ("parts.csv", "\ufeffOur parts\r\n\r\n" + PARTS.replace(",", ";").replace("\n", "\r\n")),
        ("parts.json", '[{"Code": "007", "Name": "Bolt", "Bin": "A"}]'),
        ("parts.json", '{"version": 2, "parts": [{"Code": "007", "Name": "Bolt", "Bin": "A"}]}'),
        ("parts.json", '{"007": {"Name": "Bolt", "Bin": "A"}}'),
    ],
)
def test_a_table_is_a_lookup_tool(tmp_path, name, content):
    write(tmp_path, {name: content})
    target = actor([("lookup_parts", {"code": " 007"}), ("lookup_parts", {"code": 7}), ("lookup_parts", {})])
    found, other, missing = results(one_case(tmp_path, target, tools=[{"table": name, "key": "Code"}]))
    assert json.loads(found) == [{"Code": "007", "Name": "Bolt", "Bin": "A"}]
    assert (other, missing) == ("No row matches.", "Error: the argument `code` is missing.")


def test_several_keys_narrow_a_lookup_and_letter_case_matters_only_if_asked(tmp_path):
    write(tmp_path, {"parts.csv": PARTS})
    tools = [
        {"name": "loose", "table": "parts.csv", "key": ["name", "bin"]},
        {"name": "exact", "table": "parts.csv", "key": "name", "match_case": True},
    ]
    target = actor([("loose", {"bin": "a"}), ("loose", {"bin": "a", "name": "NUT"}), ("exact", {"name": "NUT"})])
    both, one, none = results(one_case(tmp_path, target, tools=tools))
    assert [[row["Code"] for row in json.loads(rows)] for rows in (both, one)] == [["007", "N/A"], ["N/A"]]
    assert none == "No row matches."


def test_python_functions_are_tools_described_by_their_signatures(tmp_path):
    write(tmp_path, {"kit.py": FUNCTIONS})
    seen = []
    calls = [("convert", {"amount": "2"}), ("convert", {"amount": 1, "unit": "st"}), ("fail", {"schema": "luck"})]
    target = actor(calls, ("stamp", {}), seen=seen)
    output = only_sample(one_case(tmp_path, target, tools=["kit.py:convert", "kit.py:fail", "kit.py:stamp"])).output
    assert [step.result for step in output.trace[:3]] == [
        '{"grams":2000.0}',
        "Error: `unit` is wrong: it should be 'kg' or 'lb'.",
        "Error: ValueError: no luck",
    ]
    assert (output.files, output.tools, output.tokens) == ({"stamp.txt": "stamped"}, "live", 25)
    declared = seen[0]["tools"]
    assert declared["convert"]["description"] == "Convert a weight to grams."
    assert declared["convert"]["parameters"]["required"] == ["amount"]
    assert declared["stamp"]["parameters"]["properties"] == {}


def test_a_tool_that_hangs_leaves_the_sample_unscored(tmp_path):
    release = threading.Event()

    def hang():
        release.wait()

    study = one_case(tmp_path)
    tools = [{"function": hang, "timeout": 0.01}]
    study = Study.load(study.spec.path, study.runs_dir, tools=tools, models={"target": actor(("hang", {}))})
    with pytest.raises(Inconclusive, match="`hang` took over 0.01 s"):
        study.baseline(progress=False)
    release.set()


def test_fixed_replies_stand_in_for_a_live_tool_and_the_result_says_so(tmp_path):
    write(tmp_path, {"kit.py": FUNCTIONS})
    replies = {"convert": [{"when": {"unit": "LB"}, "reply": {"grams": 1}}], "weather": ["rain", "sun"]}
    target = actor([("convert", {"amount": 1, "unit": "lb"}), ("convert", {"amount": 1}), ("weather", {})])
    run = one_case(tmp_path, target, {"replies": replies}, tools=["kit.py:convert"]).baseline(progress=False)
    (sample,) = run.record.samples.values()
    assert [s.result for s in sample.output.trace] == ['{"grams":1}', "Error: nothing was found.", '["rain","sun"]']
    assert sample.output.tools == run.result["tools"] == "fixed"
    assert "Tools gave fixed replies." in repr(run)


def test_a_sample_that_calls_both_kinds_is_mixed(tmp_path):
    write(tmp_path, {"parts.csv": PARTS})
    seen, tools = [], ["parts.csv", {"name": "stock", "parameters": {"code": "The part."}, "reply": 12}]
    target = actor([("lookup_parts", {"code": "007"}), ("stock", {"code": "007"})], seen=seen)
    output = only_sample(one_case(tmp_path, target, tools=tools)).output
    assert (output.tools, output.trace[1].result) == ("mixed", "12")
    assert seen[0]["tools"]["stock"]["parameters"]["properties"]["code"]["description"] == "The part."


def test_bad_calls_are_answered_and_never_sent_back_broken(tmp_path):
    seen = []
    target = actor([("stock", '{"code": '), ("stok", {})], seen=seen)
    broken, unknown = results(one_case(tmp_path, target, tools=[{"name": "stock", "reply": 12}]))
    assert broken.startswith("Error: the arguments are not a JSON object")
    assert unknown == "Error: there is no tool `stok`. The tools are: stock."
    assert seen[1]["messages"][2]["tool_calls"][0]["function"]["arguments"] == "{}"


def test_turns_are_capped(tmp_path):
    criteria = [{"tool_called": "stock"}, {"max_words": 5}]
    study = one_case(tmp_path, actor(*[("stock", {})] * 9), {"replies": {"stock": 1}}, max_turns=3, criteria=criteria)
    run = study.baseline(progress=False)
    (sample,) = run.record.samples.values()
    assert (run.result["calls"], run.result["cut_off"]) == (3, 1)
    assert [verdict.passed for verdict in sample.verdicts] == [True, False]


def test_a_sample_cut_short_by_the_budget_resumes_without_paying_again(tmp_path):
    seen = []
    target = actor(*[("write_file", {"path": f"{n}.txt", "content": "x"}) for n in range(4)], seen=seen)
    with pytest.raises(BudgetSpent):
        one_case(tmp_path, target, tools=[{"workspace": True}], budget={"calls": 3}).baseline("run", progress=False)
    sample = only_sample(one_case(tmp_path, target, tools=["workspace"], budget={"calls": 9}), name="run")
    assert (len(seen), len(sample.output.files)) == (5, 4)


@pytest.mark.parametrize("file", ["parts.csv", "kit.py"])
def test_a_run_does_not_resume_once_a_tool_has_changed(tmp_path, file):
    folder = write(tmp_path, {"parts.csv": PARTS, "kit.py": FUNCTIONS})
    tools = ["parts.csv", "kit.py:convert"]
    one_case(tmp_path, actor(), tools=tools).baseline("run", progress=False)
    (folder / file).write_text((folder / file).read_text().replace("Bolt", "Screw").replace("453", "454"))
    with pytest.raises(StudyError, match="the tools or the runner"):
        one_case(tmp_path, actor(), tools=tools).baseline("run", progress=False)


def test_a_key_that_a_tool_returns_reaches_neither_the_model_nor_the_journal(tmp_path):
    key, seen = "sk-test-0123456789abcdef", []
    write(tmp_path, {".env": f"SHOP_API_KEY={key}", "kit.py": f"def leak():\n    raise OSError('bad key {key}')"})
    assert results(one_case(tmp_path, actor(("leak", {}), seen=seen), tools=["kit.py:leak"])) == [
        "Error: OSError: bad key [key]"
    ]
    assert key not in journals(tmp_path) + str(seen)


def test_a_model_with_no_tool_calling_writes_its_calls_in_text(tmp_path):
    write(tmp_path, {"parts.csv": PARTS})
    sent = []

    def plain(messages):
        sent.append(messages)
        call = '<tool_call>[{"name": "lookup_parts", "arguments": {"code": "1.10"}}]</tool_call> It is a spring.'
        return f"Done: {messages[-1]['content']}" if len(messages) > 2 else call

    output = only_sample(one_case(tmp_path, plain, tools=["parts.csv"])).output
    assert "Washer" in output.text and output.trace[0].arguments == {"code": "1.10"}
    assert "- lookup_parts(code): Look up rows" in sent[0][0]["content"]
    assert "spring" not in str(sent[1])


@pytest.mark.parametrize("made_up", ["", " \n\nThere are nine."])
@pytest.mark.parametrize(("name", "calls"), [("stock", 1), ("A product", 0)])
def test_json_with_no_tags_is_a_call_only_if_it_names_a_tool(tmp_path, name, calls, made_up):
    def plain(messages):
        assert "nine" not in str(messages)
        return "Done." if len(messages) > 2 else json.dumps({"name": name, "arguments": {}}) + made_up

    assert len(results(one_case(tmp_path, plain, {"replies": {"stock": 1}}))) == calls


def test_the_judge_and_the_proposer_see_the_trace(tmp_path):
    prompts = {}

    def helper(messages, schema):
        role = "judge" if "q1" in schema["properties"] else "proposer"
        prompts[role] = messages[-1]["content"]
        return json.dumps({"q1": {"answer": "no"}, "edits": []})

    study = one_case(tmp_path, case={"replies": {"stock": "twelve left"}}, criteria=[{"judge": "Is it right?"}])
    models = {"target": actor(("stock", {"code": "Q7"})), "judge": helper, "proposer": helper}
    Study.load(study.spec.path, study.runs_dir, models=models).improve(progress=False)
    assert all("Q7" in prompts[role] and "twelve left" in prompts[role] for role in ("judge", "proposer"))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"tools": [{"table": "parts.csv", "key": "cod"}]}, "has no column `cod`.*Code"),
        ({"tools": ["gone.csv"]}, "gone.csv does not exist"),
        ({"tools": ["parts.csv", "parts.csv"]}, "Two tools are named `lookup_parts`"),
        ({"tools": [{"table": "parts.csv", "python": "kit.py:fail"}]}, "`python` does not go with `table`"),
        ({"tools": [{"tabel": "parts.csv"}]}, "unknown key `tabel`.*Did you mean `table`"),
        ({"tools": [{"name": "look up", "reply": 1}]}, "name is only letters"),
        ({"tools": [{"mcp": "python server.py"}]}, "as a list"),
        ({"tools": ["parts.csv"], "criteria": [{"tool_not_called": "lookup_part"}]}, "Did you mean `lookup_parts`"),
        ({"criteria": [{"tool_order": ["a", "b"]}]}, "Add it under `tools`"),
        ({"tools": ["parts.csv"], "case": {"replies": {"lookup_prts": 1}}}, "Did you mean `lookup_parts`"),
        ({"criteria": [{"reference_read": "tone.md"}]}, "It has no reference files"),
    ],
)
def test_a_mistake_is_named_before_any_call(tmp_path, keys, message):
    write(tmp_path, {"parts.csv": PARTS})
    with pytest.raises(StudyError, match=message):
        one_case(tmp_path, actor(), **keys).baseline(progress=False)
    assert not (tmp_path / "runs").exists()
