"""What passes between a tool or an agent and the model."""

import pytest
from mcp.types import CallToolResult

from tests.runners.acting import actor, one_case, only_sample
from tests.support.studies import make_study
from workbench.models.agents.claude_code import ClaudeCode
from workbench.models.messages import Reply
from workbench.runners.tools.mcp_tools import _result_text

LINK = {"type": "resource_link", "name": "Manual", "uri": "file:///manual.md"}


def said(*texts):
    return [{"type": "text", "text": text} for text in texts]


@pytest.mark.parametrize(
    ("content", "structured", "text"),
    [
        (said("Found one."), {"id": 7}, 'Found one.\n{"id":7}'),
        ([], {"id": 7}, '{"id":7}'),
        (said('{\n  "id": 7\n}'), {"id": 7}, '{\n  "id": 7\n}'),
        (said("nut", "7"), {"result": ["nut", 7]}, "nut\n7"),
        ([*said("See:"), LINK], None, "See:\n[resource_link Manual file:///manual.md]"),
    ],
)
def test_an_mcp_result_is_given_whole_and_once(content, structured, text):
    assert _result_text(CallToolResult.model_validate({"content": content, "structuredContent": structured})) == text


def test_null_is_a_value_unless_only_text_will_do(tmp_path):
    properties = {"owner": {"type": ["string", "null"]}, "ticket": {"type": "string"}}
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    given = [{"owner": None, "ticket": "7"}, {"ticket": "7"}, {"owner": "Ann", "ticket": None}]
    target = actor([("assign", arguments) for arguments in given])
    tools = [{"name": "assign", "parameters": schema, "reply": "Done."}]
    trace = only_sample(one_case(tmp_path, target, tools=tools)).output.trace
    missing = [f"Error: the argument `{name}` is missing." for name in properties]
    assert [step.result for step in trace] == ["Done.", *missing]


def test_claude_codes_refusal_is_its_output():
    result = {"type": "result", "subtype": "success", "is_error": True, "stop_reason": "refusal", "result": "Unable."}
    reply, _ = ClaudeCode().read_events([result], None)
    assert (reply.withheld, reply.unusable) == ("refusal", None)


def test_a_refused_query_triggers_no_skill(tmp_path):
    def target(messages):
        return Reply("No.", withheld="refusal") if messages[-1]["content"] == "bomb" else '{"skill": "notes"}'

    study = make_study(
        tmp_path, 2, triggers={"should_trigger": ["note", "bomb"]}, repeats=1, functions={"target": target}
    )
    result = study.triggers().measure(progress=False).result
    assert (result["triggers"]["recall"], result["errors"], result["calls"]) == (0.5, 0, 2)
