import csv
import gzip
import json

import pytest

from workbench.domain.errors import StudyError
from workbench.formats.logs import records
from workbench.formats.logs.read import LogReader, log_files

SYSTEM = "Be brief."
CALL = {"id": "c1", "type": "function", "function": {"name": "find", "arguments": '{"order":7}'}}
CHAT = [
    {"role": "user", "content": "Where is 7?"},
    {"role": "assistant", "content": "Looking.", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "in Köln"},
    {"role": "assistant", "content": "In Köln."},
]
WHOLE = [{"role": "system", "content": SYSTEM}, *CHAT]
USE = {"type": "tool_use", "id": "c1", "name": "find", "input": {"order": 7}}
RESULT = {"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": "in Köln"}]}
BLOCKS = [
    CHAT[0],
    {
        "role": "assistant",
        "content": [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "Looking."}, USE],
    },
    {"role": "user", "content": [RESULT]},
    {"role": "assistant", "content": [{"type": "text", "text": "In Köln."}]},
]
PARTS = [
    {"role": "user", "parts": [{"type": "text", "content": "Where is 7?"}]},
    {
        "role": "assistant",
        "parts": [
            {"type": "text", "content": "Looking."},
            {"type": "tool_call", "id": "c1", "name": "find", "arguments": {"order": 7}},
        ],
    },
    {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": "in Köln"}]},
    {"role": "assistant", "parts": [{"type": "text", "content": "In Köln."}]},
]


def read(folder, content, name="log.jsonl", **options):
    text = content if isinstance(content, str | bytes) else "".join(json.dumps(each) + "\n" for each in content)
    (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    reader = LogReader(log_files([folder / name]), **options)
    return list(reader), list(map(str, reader.bad))


def notes_on(folder, rows, **options):
    (folder / "log.jsonl").write_text("\n".join(map(json.dumps, rows)))
    reader = LogReader([folder / "log.jsonl"], **options)
    assert len(list(reader)) == len(rows)
    return reader.notes


def exchange(number, **fields):
    return {"messages": [CHAT[0], {"role": "assistant", "content": f"Reply {number}"}], **fields}


def span_attributes(asked):
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "m",
        "gen_ai.system_instructions": json.dumps([{"type": "text", "content": SYSTEM}]),
        "gen_ai.input.messages": json.dumps(PARTS[:asked]),
        "gen_ai.output.messages": json.dumps([PARTS[asked], PARTS[3]]),
    }


def otlp(*spans):
    return {"resourceSpans": [{"resource": {}, "scopeSpans": [{"spans": list(spans)}]}]}


def span(number, attributes):
    pairs = [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]
    return {"traceId": "t", "spanId": f"s{number}", "startTimeUnixNano": f"{number}000000000", "attributes": pairs}


def generation(asked, **more):
    sides = {"input": json.dumps(WHOLE[:asked]), "output": json.dumps(WHOLE[asked])}
    return {"id": f"g{asked}", "trace_id": "t", "type": "GENERATION", "start_time": f"{asked}", **sides, **more}


TRACE = {"id": "t", "timestamp": "1", "bookmarked": False, "input": '"Where is 7?"', "output": '"In Köln."'}
SCORE = {"id": "s", "traceId": "t", "name": "user-feedback", "value": 0, "dataType": "NUMERIC", "source": "API"}
NUMBERED = {
    **{f"gen_ai.prompt.{n}.{k}": v for n, m in enumerate(WHOLE[:4]) for k, v in m.items() if k != "tool_calls"},
    **{f"gen_ai.prompt.2.tool_calls.0.{key}": value for key, value in {"id": "c1", **CALL["function"]}.items()},
    "gen_ai.completion.0.content": "In Köln.",
}
ITEMS = [
    CHAT[0],
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Looking."}]},
    {"type": "function_call", "id": "fc", "call_id": "c1", **CALL["function"]},
    {"type": "function_call_output", "call_id": "c1", "output": "in Köln"},
]
FORMS = {
    "openai": [{"messages": WHOLE}],
    "a bare list on each line": [WHOLE],
    "any key": [{"info": {"steps": [{"name": "x"}]}, "traj": WHOLE}],
    "the names of a span and a score": [{"trace_id": 1, "attributes": {}, "name": 1, "value": 2, "turns": WHOLE}],
    "a history, then an input": [{"history": WHOLE[:1], "input": "Where is 7?", "output": CHAT[1:], "calls": [USE]}],
    "an agent's whole state": [{"input": {"messages": WHOLE[:2]}, "output": {"messages": WHOLE}}],
    "responses": [{"instructions": SYSTEM, "input": ITEMS, "output": [{"type": "reasoning"}, BLOCKS[3]]}],
    "a wrapper": [{"system": SYSTEM, "conversations": [{"turns": CHAT}]}],
    "a request and its response": [
        {"request": {"messages": WHOLE[:4]}, "response": {"choices": [{"message": CHAT[3]}]}}
    ],
    "a row for each message": [{"conversation_id": 1, **message} for message in WHOLE],
    "anthropic": [{"system": [{"type": "text", "text": SYSTEM}], "messages": BLOCKS}],
    "anthropic with its response": [{"request": {"system": SYSTEM, "messages": BLOCKS[:3]}, "response": BLOCKS[3]}],
    "langfuse observations": [generation(4), generation(2), generation(2), generation(3, output="")],
    "langfuse api": [{"data": [generation(2), generation(4)], "meta": {"page": 1}}],
    "langfuse trace page": [{"trace": TRACE, "observations": [generation(2), generation(4)]}],
    "otlp": [otlp(span(3, span_attributes(3)), span(2, {"http.method": "GET"})), otlp(span(1, span_attributes(1)))],
    "printed spans": [
        {"context": {"trace_id": "t", "span_id": n}, "start_time": f"T{n}", "attributes": span_attributes(n)}
        for n in (1, 3)
    ],
    "numbered attributes": [otlp(span(1, NUMBERED))],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_conversation(tmp_path, form):
    (found,), bad = read(tmp_path, FORMS[form])
    assert (found.system, found.messages, bad) == (SYSTEM, CHAT, [])


def test_a_claude_code_transcript_joins_the_blocks_of_a_reply_and_drops_what_nobody_said(tmp_path):
    def line(number, role, content, reply=None, **flags):
        message = {"role": role, "content": content, **({"id": reply, "model": "m"} if reply else {})}
        return {"type": role, "uuid": f"u{number}", "sessionId": "s", "gitBranch": "main", "message": message, **flags}

    lines = [
        {"type": "summary", "summary": "Orders", "leafUuid": "u9"},
        {"type": "file-history-snapshot", "messageId": "u1", "snapshot": {}},
        line(0, "user", "Caveat", isMeta=True),
        line(1, "user", "Where is 7?"),
        *(line(2 + n, "assistant", [block], "a") for n, block in enumerate(BLOCKS[1]["content"])),
        line(5, "assistant", [{"type": "text", "text": "Aside"}], "b", isSidechain=True),
        {"type": "system", "uuid": "u6", "sessionId": "s", "content": "Hook ran"},
        {"type": "progress", "parentUuid": "u6", "sessionId": "s", "data": {"messages": CHAT}},
        line(7, "user", [RESULT]),
        *[line(8, "assistant", BLOCKS[3]["content"], "c")] * 2,
    ]
    (found,), bad = read(tmp_path, lines)
    assert (found.id, found.messages, bad) == ("s", CHAT, [])
    assert (found.fields["model"], found.fields["gitBranch"]) == ("m", "main")


def test_langfuse_scores_become_fields_and_a_session_is_one_conversation(tmp_path):
    later = TRACE | {"id": "u", "timestamp": "2", "input": "Thanks", "output": "Welcome"}
    found, _ = read(tmp_path, [SCORE, later | {"sessionId": "s"}, TRACE | {"sessionId": "s"}, later | {"id": "v"}])
    assert [(each.id, each.complaint) for each in found] == [("s", True), ("v", False)]
    assert [message["content"] for message in found[0].messages] == ["Where is 7?", "In Köln.", "Thanks", "Welcome"]


def test_spans_without_their_messages_say_so(tmp_path):
    with pytest.raises(StudyError, match="span s1: its input or output was not recorded"):
        read(tmp_path, [otlp(span(1, {"gen_ai.operation.name": "chat"}))])


def test_a_table_keeps_what_was_said_as_text_and_locates_a_bad_row(tmp_path):
    text = 'Question;Answer;Rating;Zip\n007;1.50;1;01234\na;b;c;d;e\nHi;;5;\n{"a": 1};{"role": "user"};4;\n'
    found, bad = read(tmp_path, text, "log.csv")
    assert [[m["content"] for m in each.messages] for each in found] == [
        ["007", "1.50"],
        ["Hi", ""],
        ['{"a": 1}', '{"role": "user"}'],
    ]
    assert (found[0].fields, found[0].complaint, found[1].complaint) == ({"Rating": 1, "Zip": "01234"}, True, False)
    assert bad == ["log.csv, line 3: it has more cells than the header"]


def test_a_cell_may_hold_the_messages(tmp_path):
    with (tmp_path / "in.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["id", "input", "output"], ["a", json.dumps(WHOLE[:4]), json.dumps(CHAT[3])]])
    assert [each.messages for each in LogReader([tmp_path / "in.csv"])] == [CHAT]


@pytest.mark.parametrize(
    "write",
    [
        lambda rows: json.dumps(rows),
        lambda rows: json.dumps(rows, indent=2),
        lambda rows: "[\n" + ",\n".join(map(json.dumps, rows)) + "\n]\n",
        lambda rows: "\n".join(json.dumps(row, indent=1) for row in rows),
        lambda rows: "\ufeff" + "\r\n\r\n".join(map(json.dumps, rows)),
        lambda rows: json.dumps({"data": rows}, indent=2),
    ],
)
@pytest.mark.parametrize("name", ["log.json", "log.jsonl.gz"])
def test_the_layout_of_the_file_makes_no_difference(tmp_path, monkeypatch, write, name):
    monkeypatch.setattr(records, "CHUNK", 50)
    content = write([exchange(number, cost=float("nan"), cut="\ud83d") for number in range(9)]).encode()
    found, bad = read(tmp_path, gzip.compress(content) if name.endswith("gz") else content, name)
    assert ([each.messages[1]["content"] for each in found], bad) == ([f"Reply {n}" for n in range(9)], [])


def test_a_bad_record_is_located_and_costs_no_others(tmp_path):
    good = json.dumps(exchange(1)).encode()
    wrong = [good[:30], b"3", b'{"a": 1}', json.dumps({"messages": CHAT[:1]}).encode(), good.replace(b"Reply", b"\xe9")]
    wrong += [b'{"resourceSpans": [3]}', b"[" * 5000]
    found, bad = read(tmp_path, b"\n".join([good, *wrong, good]))
    assert [each.place for each in found] == ["log.jsonl, line 1", "log.jsonl, line 9"]
    assert [each.split(":")[0] for each in bad] == [f"log.jsonl, line {number}" for number in range(2, 9)]
    assert "not UTF-8" in bad[4]


@pytest.mark.parametrize("chunk", [40, 10_000])
def test_damage_within_a_list_costs_one_record(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(records, "CHUNK", chunk)
    text = json.dumps([exchange(number) for number in range(4)], indent=2).replace('"Reply 1"', "oops")
    found, bad = read(tmp_path, text[:-20], "log.json")
    assert [each.messages[1]["content"] for each in found] == ["Reply 0", "Reply 2"]
    assert [each.split(":")[0] for each in bad] == ["log.json, record 2 (line 14)", "log.json, record 4 (line 38)"]


@pytest.mark.parametrize(("name", "content"), [("a.txt", "Dear diary"), ("a.json", ""), ("a.csv", "x,y\n1,2\n")])
def test_a_file_of_no_known_kind_is_told_what_was_looked_for(tmp_path, name, content):
    with pytest.raises(StudyError, match=f"no conversation in .*{name}.* Looked for: .*Langfuse"):
        read(tmp_path, content, name)


def test_ids_are_stable_and_only_true_repeats_are_dropped(tmp_path):
    rows = [exchange(1, id="a"), exchange(1, id="a"), exchange(2, id="a"), exchange(3), exchange(3)]
    names = [each.id for each in read(tmp_path, rows)[0]]
    assert names == ["a", "a#2", names[2], f"{names[2]}#2"]
    assert read(tmp_path, rows[4:], "other.jsonl")[0][0].id == names[2]


def test_complaints_are_found_by_the_usual_fields_or_by_the_study_s(tmp_path):
    yes = [{"feedback": "thumbs_down"}, {"meta": {"userRating": 2}}, {"thumbs_up": False}, {"feedback": {"score": -1}}]
    no = [{"feedback": "up"}, {"rating": 5}, {"thumbs_down": False}, {"feedback": 1}, {"reward": 0.0}]
    rows = [exchange(1, **fields) for fields in yes + no]
    assert [each.complaint for each in read(tmp_path, rows)[0]] == [True] * 4 + [False] * 5
    assert [each.complaint for each in read(tmp_path, rows, complaints={"reward": ["0"]})[0]] == [False] * 8 + [True]


@pytest.mark.parametrize(
    ("field", "values", "bad"),
    [
        ("rating", ["1", "2", "3", " 5 "], ["1", "2"]),
        ("feedback", [1, 2, 3, 5], [1, 2]),
        ("feedback", [1, 0, 1], [0]),
        ("rating", [1, -1, 1], [-1]),
        ("rating", [1, 1], [1, 1]),
        ("feedback_score", [0.9, 0.0], [0.0]),
        ("feedback_id", [0, 1, 2, 3], []),
    ],
)
def test_a_number_is_stars_or_a_thumb_as_its_field_shows(tmp_path, field, values, bad):
    found = read(tmp_path, [exchange(number, **{field: value}) for number, value in enumerate(values)])[0]
    assert [each.fields[field] for each in found if each.complaint] == bad


def test_a_scale_that_shows_too_late_is_noted(tmp_path):
    rows = [exchange(number, feedback=value) for number, value in enumerate([1] * 1000 + [5, 1])]
    assert "A 1 in `feedback` was read both" in notes_on(tmp_path, rows)[0]


def test_the_study_s_field_matches_in_any_case_and_a_missing_one_is_noted(tmp_path):
    rows = [exchange(number, Rating=number) for number in (3, 4)]
    marks = {"rating": ["3"], "stars": ["1"]}
    assert [each.complaint for each in read(tmp_path, rows, complaints=marks)[0]] == [True, False]
    [note] = notes_on(tmp_path, rows, complaints=marks)
    assert note.startswith("No record has the field `stars`")


@pytest.mark.parametrize(("named", "other"), [("👎", "👍"), ("user-score", "user_score")])
def test_the_study_s_field_is_not_taken_for_another_that_looks_like_it(tmp_path, named, other):
    rows = [exchange(1, **{named: 1, other: 0}), exchange(2, **{named: 0, other: 1})]
    assert [each.complaint for each in read(tmp_path, rows, complaints={named: ["1"]})[0]] == [True, False]
