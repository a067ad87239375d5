"""Compare a converted model with its original. Needs torch and transformers, which can be in another environment:

python benchmarks/conversion.py ask embedded/3b > converted.json
OTHER/bin/python benchmarks/conversion.py compare converted.json
"""

import json
import sys
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

TEXTS = [
    "I'LL pay $1,234,567.89 on 2031-04-05; they've said it's 12.5% off!",
    "def f(x):\n\tif x:\r\n        return {'a': [1, 2]}  \n\n\n",
    "Tiếng Việt, nhiều việc. Größe, niño, Привет, 你好世界, こんにちは, مرحبا, नमस्ते",
    "👩‍👩‍👧 🙂 e\u0301 \u00a0 “quotes” … https://example.com/a_b?c=1&d=%20",
    "<|im_start|>user\n<think></think> <code>x</code> <tool_call><|im_end|>",
    (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8"),
]
CHATS = [
    {"user": "Write a line about the sea."},
    {"system": "Reply with one word: Billing, Defect or Shipping.", "user": "I was charged twice."},
    {"user": "Traduis en anglais : le chat dort sur la table."},
    {"system": "You write Python.", "user": "How do I reverse a list?"},
]


def ask(name: str) -> None:
    from workbench.models.local import embedded, embedded_files

    endpoint = embedded.serve(name)

    def post(path: str, **body: Any) -> Any:
        headers = {"Authorization": f"Bearer {endpoint.api_key}"}
        request = Request(endpoint.url.removesuffix("v1") + path, json.dumps(body).encode(), headers)
        with build_opener(ProxyHandler({})).open(request) as response:
            return json.load(response)

    chats = []
    for chat in CHATS:
        messages = [{"role": role, "content": text} for role, text in chat.items()]
        prompt = post("apply-template", messages=messages)["prompt"]
        reply = post("completion", prompt=prompt, n_predict=12, temperature=0, n_probs=5)
        chats.append(
            {"prompt": prompt, "length": reply["tokens_evaluated"], "steps": reply["completion_probabilities"]}
        )
    texts = [(text, post("tokenize", content=text, add_special=True)["tokens"]) for text in TEXTS]
    print(json.dumps({"repository": embedded_files.BUILT_IN[name].repository, "texts": texts, "chats": chats}))


def compare(path: str) -> None:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    converted = json.loads(Path(path).read_bytes())
    tokenizer = AutoTokenizer.from_pretrained(converted["repository"])
    for text, ids in converted["texts"]:
        print(f"{len(ids)} token ids, {'the same' if tokenizer.encode(text) == ids else 'DIFFERENT'}: {text[:30]!r}")
    model = AutoModelForCausalLM.from_pretrained(converted["repository"], dtype=torch.float32)
    same, gaps = [], []
    for chat in converted["chats"]:
        prompt, steps = tokenizer.encode(chat["prompt"]), chat["steps"]
        assert len(prompt) == chat["length"]
        with torch.no_grad():
            logits = model(torch.tensor([prompt + [step["id"] for step in steps[:-1]]])).logits[0, -len(steps) :]
        for step, original in zip(steps, logits.log_softmax(-1), strict=True):
            same.append(int(original.argmax()) == step["id"])
            gaps.append(abs(float(original[step["id"]]) - step["logprob"]))
    print(f"The same likeliest token at {sum(same)} of {len(same)} steps.")
    print(f"Its log-probability differs by {sum(gaps) / len(gaps):.3f} on average, and {max(gaps):.3f} at most.")


if __name__ == "__main__":
    {"ask": ask, "compare": compare}[sys.argv[1]](sys.argv[2])
