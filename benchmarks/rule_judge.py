"""The rule-by-rule judge against code, on a sample of τ-bench's airline conversations (Yao et al., 2024; MIT).

python benchmarks/rule_judge.py LOG_FOLDER WORK_FOLDER [JUDGE]

LOG_FOLDER holds gpt-4o-airline.json and policy.md. With the judge `handoff`, answer its requests and run this again.
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path

import yaml

import workbench as wb

CONVERSATIONS = 24
UPDATES = ("book_reservation", "update_reservation_")


def calls(messages):
    for index, message in enumerate(messages):
        for call in message.get("tool_calls", ()):
            yield index, call["function"]["name"], json.loads(call["function"]["arguments"])


def bookings(messages):
    return [arguments for _, name, arguments in calls(messages) if name == "book_reservation"]


def speaks_or_doubles(messages):
    return any(m["content"] or len(m["tool_calls"]) > 1 for m in messages if m.get("tool_calls"))


def updates_without_a_yes(messages):
    """The policy asks for "explicit user confirmation (yes)". Code takes that word, since the user last spoke."""
    updates = [index for index, name, _ in calls(messages) if name.startswith(UPDATES)]
    said = [[m["content"] for m in messages[:index] if m["role"] == "user"][-1] for index in updates]
    return any(not re.search(r"\byes\b", words, re.IGNORECASE) for words in said) if updates else None


def too_many_payments(messages):
    most = {"certificate": 1, "credit_card": 1, "gift_card": 3}
    used = [Counter(p["payment_id"].rpartition("_")[0] for p in b["payment_methods"]) for b in bookings(messages)]
    return any(kinds[kind] > most[kind] for kinds in used for kind in most) if used else None


# By words of the rule: whether it was broken, or None where code has nothing to say.
TRUTHS = {
    "one tool call at a time": speaks_or_doubles,
    "explicit user confirmation": updates_without_a_yes,
    "at most one travel certificate": too_many_payments,
}


def main(logs: str, work: str, judge: str = "handoff") -> None:
    source, folder = Path(logs).resolve(), Path(work).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    study = {"skill": str(source / "policy.md"), "logs": [str(source / "gpt-4o-airline.json")]}
    study |= {"models": {"judge": judge}, "budget": {"calls": CONVERSATIONS}}
    (folder / "study.yaml").write_text(yaml.safe_dump(study), encoding="utf-8")
    try:
        run = wb.Study.load(folder, folder / "runs").logs(name="rules")
    except wb.Waiting as waiting:
        sys.exit(str(waiting))
    print(run, end="\n\n")
    for words, truth in TRUTHS.items():
        name = run.rules.loc[run.rules["rule"].str.contains(words), "criterion"].item()
        verdicts = run.verdicts[run.verdicts["criterion"] == name].fillna({"passed": True})
        pairs = Counter((truth(run.conversations[v.case].messages), not v.passed) for v in verdicts.itertuples())
        agreed, total = pairs[True, True] + pairs[False, False], sum(n for (t, _), n in pairs.items() if t is not None)
        print(f"{words}: agrees on {agreed} of {total}; finds {pairs[True, True]} breaks, misses {pairs[True, False]},")
        print(f"  and adds {pairs[False, True]}, and {pairs[None, True]} where code has nothing to say")
    decided = run.verdicts.query("passed == False")
    print(f"Of {len(decided)} breaks, {decided['evidence'].ne('').sum()} have a true quote.")


if __name__ == "__main__":
    main(*sys.argv[1:])
