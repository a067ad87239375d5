"""A scripted model, whose outputs follow two rules once the skill holds them.

It imports nothing of the project, so a study can name it as `python: scripted.py:reply`.
"""

import json
import re

RULES = {"greets": "- Start with Hello.", "signs": "- End with Regards."}


def reply(messages, schema=None):
    fields = (schema or {}).get("properties", {})
    if "edits" in fields:
        return proposer(messages, schema)
    return judge(messages, schema) if "q1" in fields else target(messages)


def target(messages):
    skill = messages[0]["content"] if messages[0]["role"] == "system" else ""
    note = f"Noted: {messages[-1]['content']}"
    return " ".join(["Hello."] * (RULES["greets"] in skill) + [note] + ["Regards"] * (RULES["signs"] in skill))


def proposer(messages, schema):
    edits = schema["properties"]["edits"]
    wanted = [name for name in edits["items"]["properties"]["criterion"]["enum"] if name in RULES]
    proposed = [{"criterion": n, "hypothesis": f"No rule covers {n}.", "find": "", "replace": RULES[n]} for n in wanted]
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
