"""A shop's skill, and scripted models for drafting its criteria."""

import json
import re

import yaml

from tests.support import scripted
from workbench import Drafter, Study

SKILL = """\
---
name: shop
description: Answers a shop's customers.
---
# Replies

- Keep the reply under 40 words.
- Apologise for any trouble.
- Never promise a refund.
- Sign as the Lamp Shop team.
"""
INPUTS = ["My order is late.", "The lamp arrived broken.", "Do you ship to Oslo?", "Can I pay by invoice?"]
STUDY = f"""\
# The shop's study
skill: shop.md  # the real one

cases:
{"".join(f"  - {{id: c{number}, input: {json.dumps(text)}}}{chr(10)}" for number, text in enumerate(INPUTS))}
# Money matters
budget: {{calls: 200}}
"""


def target(messages):
    asked = messages[-1]["content"]
    return f"{'Sorry! ' * ('late' in asked or 'broken' in asked)}About: {asked}"


class Proposer:
    """Gives the reply that is set for a request's first key, or an empty one."""

    def __init__(self, **replies):
        self.replies, self.requests = replies, []

    def __call__(self, messages, schema):
        self.requests.append("\n".join(message["content"] for message in messages))
        key = next(iter(schema["properties"]))
        reply = self.replies.get(key, [])
        return reply if isinstance(reply, str) else json.dumps(reply if isinstance(reply, dict) else {key: reply})


def write_shop(folder, study=STUDY, **keys):
    folder = folder / "shop"
    folder.mkdir(exist_ok=True)
    (folder / "shop.md").write_text(SKILL)
    (folder / "study.yaml").write_bytes((study + (yaml.safe_dump(keys) if keys else "")).encode())
    return folder


def open_drafter(folder, *, judge=scripted.judge, proposer=None, target=target, **options):
    models = {"target": target, "judge": judge, "proposer": proposer or Proposer()}
    return Drafter(Study.load(folder, folder.parent / "runs", draft=True, models=models), **options)


def card(drafter, name):
    return next(card for card in drafter.review().cards if card.criterion.id == name)


def flags(drafter, name):
    return {flag.kind for flag in card(drafter, name).flags}


def output_shown(messages):
    return re.search(r"<<<OUTPUT \w+\n(.*)\n\w+>>>", messages[-1]["content"], re.DOTALL)[1]
