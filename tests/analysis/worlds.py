"""Studies whose failures are known, so that every rate can be checked by hand."""

import json
from collections import Counter

from tests.support import scripted
from tests.support.studies import make_study

NASTY = '=1+1 <img src=x onerror="document.title=1"> $5 and $10_{ </td></style>'
SKILL = """# Support replies

You answer customers of a web shop.

## Tone

- Thank the customer for writing.
- Never promise a refund.

## Form

- Keep the reply under 25 words.
- Quote the order number.
- Write in British English.
"""
CRITERIA = [
    {"id": "thanks", "contains": "Thank", "rule": "Thank the customer for writing"},
    {"id": "no-refund", "not_contains": "refund", "rule": "Never promise a refund."},
    {"id": "short", "max_words": 25, "weight": 2, "rule": "Keep the reply under 25 words."},
    {"id": "order-number", "has_number": True},
    {"id": "signs", "contains": "Regards"},
]


def shop_model(aside=""):
    """Billing cases get a refund and a long reply, every third try lacks thanks, and none is signed unless told."""
    tries = Counter()

    def reply(messages, schema=None):
        if schema:
            return scripted.reply(messages, schema)
        skill, ticket = messages[0]["content"], messages[-1]["content"]
        tries[ticket] += 1
        parts = ["Thank you."] * (tries[ticket] % 3 > 0) + ["Order 1042 is being looked at.", aside]
        if "charged" in ticket:
            parts += ["You will get a full refund.", "We are so very sorry." * 6]
        return " ".join(filter(None, parts + ["Regards"] * (scripted.RULES["signs"] in skill)))

    return reply


def shop(folder, *, skill=SKILL, aside="", billing="billing", model=None, **keys):
    """Twelve cases, of which the first four are about billing."""
    (folder / "study").mkdir(parents=True, exist_ok=True)
    (folder / "study/notes.md").write_text(skill, encoding="utf-8")
    cases = [
        {"id": f"charge-{n}", "input": f"I was charged twice, ticket {n}. {aside}", "tags": [billing]}
        if n < 4
        else {"id": f"parcel-{n}", "input": f"Where is my parcel, ticket {n}?", "tags": ["delivery"]}
        for n in range(12)
    ]
    keys = {"cases": cases, "criteria": CRITERIA, "repeats": 3, "concurrency": 1, **keys}
    return make_study(folder, functions={"target": model or shop_model(aside)}, **keys)


def rewrite_journal(run, change):
    """`change` gets the list of events, and alters it in place."""
    path = run.folder / "journal.jsonl"
    events = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    change(events)
    path.write_text("".join(f"{json.dumps(event)}\n" for event in events), encoding="utf-8")
