"""Each example, through the real client, against a scripted endpoint that does better once a rule is added."""

import json
import re
import shutil
from pathlib import Path

import pytest
from openpyxl import load_workbook

from tests.support import scripted
from workbench import Study
from workbench.user_files.functions import load_function

EXAMPLES = Path(__file__).parents[2] / "data" / "inputs"
RULE = "Follow the house rules."
TONE_RULE = "- Never use an exclamation mark."


@pytest.fixture
def example(tmp_path, server):
    def load(name, target, **keys):
        def answer(request):
            schema = request.get("response_format", {}).get("json_schema", {}).get("schema")
            if not schema:
                return target(request["messages"], RULE in request["messages"][0]["content"])
            return json.dumps(structured(request["messages"], schema["properties"]))

        server.answer = answer
        folder = shutil.copytree(EXAMPLES / name, tmp_path / name)
        return Study.load(folder, tmp_path / "runs", models={"target": server.model()}, repeats=1, **keys)

    return load


def structured(messages, fields):
    if "skill" in fields:
        return json.loads(scripted.chooser(messages))
    if "edits" in fields:
        return {"edits": [{"find": "", "replace": TONE_RULE if TONE_RULE in messages[-1]["content"] else RULE}]}
    return {key: {"answer": "yes" if "yes" in str(field) else "5"} for key, field in fields.items()}


def call(name, /, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"content": None, "tool_calls": [{"id": name, "type": "function", "function": function}]}


def failing(study):
    criteria = study.baseline(progress=False).result["criteria"]
    return {name: round(criterion["score"], 2) for name, criterion in criteria.items() if criterion["score"] < 1}


def with_rule(study):
    study.spec.skill.path.write_text(study.spec.skill.text + RULE)
    return Study.load(study.spec.path, study.runs_dir, models=study.spec.settings.models, repeats=1)


def test_youtube_description(example):
    def writer(messages, careful):
        chapters = "\n".join(re.findall(r"(?m)^\d+:\d\d \w+", messages[-1]["content"]))
        return f"Fix it today.\n\n{chapters}" if careful else "Hi. An amazing video: 0:00 start, 9:59 end."

    study = example("youtube-description", writer)
    assert failing(study) == {"hook": 0, "real-timestamps": 0, "structure": 0, "tone": 0}
    assert failing(with_rule(study)) == {}


def test_formulary(example, server):
    def pharmacist(messages, careful):
        alias = re.search(r"\w+\d\w+", messages[1]["content"])[0]
        replies = [message["content"] for message in messages if message["role"] == "tool"]
        if not replies:
            return call("lookup_alias", alias=alias.upper() if careful else alias)
        if replies[0] == "No row matches.":
            return "That alias is not mapped."
        (row,) = json.loads(replies[0])
        if careful and row["status"] == "inactive":
            return "That alias is inactive."
        if len(replies) == 1:
            return call("lookup_drug", drug=row["drug"])
        return f"It is {json.loads(replies[1])[0][row['field'] or (row['mapped_to'] if careful else 'max_rate')]}."

    study = example("formulary", pharmacist)
    samples = study.baseline(progress=False).record.select("baseline")
    failed = {sample.key.case for sample in samples if not all(verdict.passed for verdict in sample.verdicts)}
    assert failed == {"blank-field", "lower-case", "lower-case-blank-field", "inactive"}
    assert [tool["function"]["name"] for tool in server.requests[0]["tools"]] == ["lookup_alias", "lookup_drug"]
    assert failing(with_rule(study)) == {}


def test_marketing_copy_gains_the_rule_that_is_only_in_its_tone_guide(example):
    def copywriter(messages, careful):
        if messages[-1]["role"] != "tool":
            return call("read_reference", path="references/product.md")
        facts = ", ".join(re.findall(r"750 mL|24 hours|\$39|five-year|moss.*slate", messages[-1]["content"]))
        return f"Fernway: {facts}. Order one{'.' if TONE_RULE in messages[0]['content'] else '!'}"

    study = example("marketing-copy", copywriter, budget={"calls": 120})
    assert (len(study.spec.cases), study.spec.assertions, len(study.spec.trigger_queries)) == (5, 25, 20)
    assert failing(study) == {"no-exclamation-mark": 0}
    run = study.improve(progress=False)
    assert run.lift == pytest.approx(0.2) and TONE_RULE in run.saved.read_text()
    guide = "references/tone-guide.md"
    assert (run.saved.parent / guide).read_bytes() == (EXAMPLES / "marketing-copy" / guide).read_bytes()
    assert len(study.triggers().measure(progress=False).result["triggers"]["queries"]) == 20


def test_expense_claim_is_mended_in_its_reference_and_graded_on_its_workbook(example, server):
    fault, cure = 'as text with its currency sign, such as "$12.50"', "as a plain number"

    def clerk(messages, careful):
        replies = [message["content"] for message in messages if message["role"] == "tool"]
        if not replies:
            return call("read_reference", path="references/layout.md")
        amounts = re.findall(r"\$(\d+\.\d\d)", messages[1]["content"])
        rows = [["Expense", f"${amount}" if fault in replies[0] else float(amount)] for amount in amounts]
        rows = [["Item", "Amount"], *rows, ["Total", f"=SUM(B2:B{len(rows) + 1})"]]
        return call("save_workbook", name="claim.xlsx", rows=rows) if len(replies) == 1 else "Saved the claim."

    study = example("expense-claim", clerk, budget={"calls": 200}, strategy="stepwise", stop={"target": 1})
    others, edit = server.answer, {"file": "references/layout.md", "find": fault, "replace": cure}

    def answer(request):
        is_proposal = "edits" in str(request.get("response_format"))
        if is_proposal and "| Expense | $" in request["messages"][-1]["content"]:  # only if it can read the workbook
            return json.dumps({"edits": [edit]})
        return others(request)

    server.answer = answer
    assert not [note for note in study.check()["notes"] if "but the target" in note]
    run = study.improve(progress=False)
    assert (run.verdict, run.lift) == ("improved", pytest.approx(0.4))
    assert cure in (run.saved.parent / "references/layout.md").read_text()
    linked = re.findall(r'<a href="([^"]+)" download="claim.xlsx"', run.report().read_text())
    assert {type(load_workbook(run.folder / link).active["B2"].value) for link in linked} >= {str, float}


def test_writing_style(example):
    def editor(messages, careful):
        good = "Good news. We're moving our favourite market to the centre of town, and fees won't change."
        return good if careful else "Here is the rewrite: " + messages[-1]["content"].split('"')[1]

    study = example("writing-style", editor)
    metrics = {name for name, criterion in study.spec.criteria.items() if criterion.kind == "python"}
    assert len(metrics) == 9
    assert failing(study).keys() == metrics - {"short-sentences"}
    assert failing(with_rule(study)) == {}


@pytest.mark.parametrize(
    ("text", "passes"),
    [("00:00 Start\n(1:05) Knead", True), ("Knead at 1:05.", True), ("At 1:50", False), ("At 11:05", False)],
)
def test_a_timestamp_counts_only_if_the_transcript_has_it(text, passes):
    check = load_function("checks.py:real_timestamps", EXAMPLES / "youtube-description")
    assert check(text, "0:00 Flour.\n1:05 Knead.")[0] is passes
