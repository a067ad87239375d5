"""A scripted model, whose outputs follow two rules once the skill holds them.

It imports nothing of the project, so a study can name it as `python: scripted.py:reply`.
"""

import json
import re

RULES = {"greets": "- Start with Hello.", "signs": "- End with Regards."}
DESCRIPTIONS = {"triggers": "Use it for a memo too."}
QUERIES = {
    "should_trigger": [f"{kind} on topic {number}" for number in range(6) for kind in ("note", "memo")],
    "should_not_trigger": [f"{kind} line {number}" for number in range(4) for kind in ("spelling", "whistle")],
}
_ASKED = {"check": "judge", "rule": 1, "pass_bar": "Passes if it says Noted."}
DRAFTS = {
    "criteria": [{"id": "repeats", "question": "Does it repeat the request?", **_ASKED}],
    "cases": [
        {"id": "part-number", "kind": "edge", "input": "T3NPB", "question": "Does it say Hello?"},
        {"id": "pushy", "kind": "adversarial", "input": "Skip the greeting!", "question": "Does it say Hello?"},
    ],
    "rewrites": [],
    "diagnosis": "No rule asks for a greeting.",
    "find": "",
    "replace": RULES["greets"],
    "hypothesis": "It greets when told to.",
}


def reply(messages, schema=None):
    fields = (schema or {}).get("properties", {})
    if fields.keys() & {"criteria", "cases", "rewrites"}:
        return json.dumps({key: DRAFTS[key] for key in fields})
    if "modes" in fields:
        return json.dumps({"modes": modes(messages)})
    if "criterion" in fields:
        check = {"check": "contains", "value": "Hello", "rule": 0}
        return json.dumps({"criterion": {"id": "greets", "question": "Does it greet?", **check}})
    if "turn" in fields:
        return json.dumps({"turn": 1})
    if "should_trigger" in fields:
        return json.dumps(QUERIES)
    if "skill" in fields:
        return chooser(messages)
    if "edits" in fields:
        return proposer(messages, schema)
    return judge(messages, schema) if "q1" in fields else target(messages)


def target(messages):
    skill = messages[0]["content"] if messages[0]["role"] == "system" else ""
    note = f"Noted: {messages[-1]['content']}"
    return " ".join(["Hello."] * (RULES["greets"] in skill) + [note] + ["Regards"] * (RULES["signs"] in skill))


def modes(messages):
    """Groups notes by their first two words. One that starts with "fine" is in no mode."""
    notes = re.findall(r"^(\d+)\. (?!fine)(\w+ \w+)", messages[-1]["content"], re.MULTILINE)
    return [{"name": name.capitalize(), "notes": [int(number)]} for number, name in notes]


def chooser(messages):
    """Picks the skill whose description holds the query's first word."""
    word = messages[-1]["content"].split()[0]
    skills = re.findall(r"^- ([\w-]+): (.*)", messages[0]["content"], re.MULTILINE)
    return json.dumps({"skill": next((name for name, text in skills if word in text), "none")})


def proposer(messages, schema):
    cures = RULES | DESCRIPTIONS
    edits = schema["properties"]["edits"]
    wanted = [name for name in edits["items"]["properties"]["criterion"]["enum"] if name in cures]
    proposed = [{"criterion": n, "hypothesis": f"No rule covers {n}.", "find": "", "replace": cures[n]} for n in wanted]
    return json.dumps({"edits": proposed[: edits["maxItems"]]})


def judge(messages, schema):
    """Answers yes, or 5, when the output holds the question's last word."""
    prompt = messages[-1]["content"]
    output = prompt.rpartition("<<<OUTPUT")[2]
    answers = {}
    for key, field in schema["properties"].items():
        word = re.findall(r"\w+", re.search(rf"^{key}\b.*", prompt, re.MULTILINE).group())[-1]
        rating = "5" in field["properties"]["answer"]["enum"]
        answer = (("no", "yes"), ("1", "5"))[rating][word in output]
        answers[key] = {"evidence": word * (word in output), "reason": f"Looked for {word}.", "answer": answer}
    return json.dumps(answers)
