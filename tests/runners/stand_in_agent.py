"""Stands in for an agent's program. The first word of the prompt says how it behaves.

With `stream-json` among its arguments, it prints events in the form that Claude Code documents.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

prompt = sys.stdin.read()
skill = next(Path.cwd().glob(".*/skills/*"), None)
installed = sorted(path.relative_to(skill).as_posix() for path in skill.rglob("*") if path.is_file()) if skill else []
facts = {
    "prompt": prompt,
    "arguments": sys.argv[1:],
    "skill": skill and (skill / "SKILL.md").read_text(),
    "installed": installed,
    "keys": {name: value for name, value in os.environ.items() if name.startswith(("SHOP_", "ANTHROPIC_"))},
}
Path("facts.json").write_text(json.dumps(facts))

if prompt.startswith("spawn"):
    children = [subprocess.Popen(["sleep", "60"], start_new_session=apart) for apart in (False, "hang" in prompt)]
    Path(os.environ["PID_FILE"]).write_text(json.dumps([os.getpid(), *(child.pid for child in children)]))
    time.sleep(60 * ("hang" in prompt))
if prompt.startswith("crash"):
    sys.exit("Something broke.")
answer = "Hello. Done." if "Hello" in (facts["skill"] or "") else "Done."
if "stream-json" not in sys.argv:
    print(answer)
    sys.exit()


def say(role, *blocks):
    print(json.dumps({"type": role, "message": {"role": role, "content": blocks}, "parent_tool_use_id": None}))


print(json.dumps({"type": "system", "subtype": "init", "cwd": str(Path.cwd())}))
print("A line that is not JSON.")
say(
    "assistant",
    {"type": "text", "text": "Looking."},
    {"type": "tool_use", "id": "a", "name": "Read", "input": {"file_path": f"{skill}/references/tone.md"}},
    {"type": "tool_use", "id": "b", "name": "Write", "input": {"file_path": f"{Path.cwd()}/out.md"}},
)
say("user", {"type": "tool_result", "tool_use_id": "b", "content": f"Denied {facts['keys']}", "is_error": True})
say("user", {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": "Be calm."}]})
ending = {
    "turns": {"subtype": "error_max_turns", "is_error": True},
    "overloaded": {"subtype": "success", "is_error": True, "result": "API Error: 529 Overloaded"},
}.get(prompt, {"subtype": "success", "is_error": False, "result": answer})
cost = 0.25
if prompt.startswith("greedy"):  # it spends all that it may
    cost = float(sys.argv[sys.argv.index("--max-budget-usd") + 1])
    ending = {"subtype": "error_max_budget_usd", "is_error": True}
usage = {"input_tokens": 10, "cache_creation_input_tokens": 20, "cache_read_input_tokens": 300, "output_tokens": 40}
print(json.dumps({"type": "result", "num_turns": 2, "total_cost_usd": cost, "usage": usage, **ending}))
sys.exit(ending["is_error"])
