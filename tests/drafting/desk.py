"""A small log of a shop's help desk, in which the assistant never greets."""

import json

from tests.support.studies import write_study

PRIVATE = ("ann@example.com", "555-0132", "4111")
TOPICS = ["lamp", "kettle", "sofa", "bicycle", "mirror", "tent", "drill", "piano"]


def call(name, result, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    asked = {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"id": "1", "type": "function", "function": function}],
    }
    return [asked, {"role": "tool", "tool_call_id": "1", "content": json.dumps(result)}]


def say(user, *rest):
    """The user's words, any tool messages, and the reply."""
    return [{"role": "user", "content": user}, *rest[:-1], {"role": "assistant", "content": rest[-1]}]


def write_desk(folder, **keys):
    """The study's folder. Of 20 conversations, the last 8 are complaints."""
    records = [{"id": f"ok{n}", "messages": say(f"Opening hours on day {n}?", "Nine.")} for n in range(11)]
    records.append({"id": "odd", "messages": say("<img src=x> Is wrapping $5 and $10?", "Yes.")})
    for topic in TOPICS:
        found = call("find_order", {"item": topic, "phone": "415-555-0132"}, email="ann@example.com")
        messages = [
            *say(f"Where is my {topic}? I am ann@example.com, on (415) 555-0132.", *found, "It is late."),
            *say("Refund 4111 1111 1111 1111.", *call("refund", {"done": True}, why="It came far too late"), "Done."),
            *say("Bye", "Goodbye."),
        ]
        records.append({"id": topic, "feedback": "thumbs_down", "messages": messages})
    study = write_study(folder, **{"cases": [], "criteria": [], "logs": "chats.jsonl", **keys})
    (study / "chats.jsonl").write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return study
