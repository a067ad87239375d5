"""A target model that makes the tool calls that a test lists, and a way to run one sample."""

import json

from tests.support.studies import make_study
from workbench.models.messages import Reply


def actor(*turns, seen=None):
    """Each turn is a call (name, arguments) or a list of calls. After the last, it answers "Done."."""

    def act(messages, tools=None):
        if seen is not None:
            seen.append({"messages": messages, "tools": {t["function"]["name"]: t["function"] for t in tools or ()}})
        done = sum(message["role"] == "assistant" for message in messages)
        if done >= len(turns):
            return Reply("Done.", output_tokens=5)
        calls = turns[done] if isinstance(turns[done], list) else [turns[done]]
        made = [
            {"id": f"c{n}", "name": name, "arguments": given if isinstance(given, str) else json.dumps(given)}
            for n, (name, given) in enumerate(calls)
        ]
        return Reply("", made, output_tokens=10)

    return act


def write(tmp_path, files):
    for name, content in files.items():
        path = tmp_path / "study" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / "study"


def one_case(tmp_path, target=None, case=None, **keys):
    keys = {"criteria": [{"id": "done", "contains": "Done"}], "repeats": 1, **keys}
    cases = [{"id": "only", "input": "Go.", **(case or {})}]
    return make_study(tmp_path, cases, functions={"target": target} if target else None, **keys)


def only_sample(study, **options):
    (sample,) = study.baseline(progress=False, **options).record.select("baseline")
    return sample


def results(study):
    return [step.result for step in only_sample(study).output.trace]


def journals(tmp_path):
    return "".join(path.read_text(encoding="utf-8") for path in (tmp_path / "runs").rglob("*.jsonl"))
