"""A reasoning model behind a loopback server, whatever wire format the server speaks."""

import json
from dataclasses import dataclass

from tests.support import scripted
from tests.support.server import LoopbackServer

THOUGHT = "Let me think about this at some length. " * 5
SIGNATURE = "c2lnbmVkLWJ5LXRoZS1wcm92aWRlcg=="
SENT, REASONED, WRITTEN = 100, 500, 8  # tokens in each reply's usage
REFUSAL = "I cannot help with that."


@dataclass
class Asked:
    system: str
    user: str
    has_tools: bool
    tool_result: str | None
    limit: int | None


@dataclass
class Turn:
    text: str = ""
    call: dict | None = None  # the arguments for the tool `stock`
    ending: str = "stop"  # or length, refusal or filter


class Denied(Exception):
    """An error response. `details` go beside its message."""

    def __init__(self, message, status=400, **details):
        self.message, self.status, self.details = message, status, details

    def throw(self, asked=None):
        raise self


def require(rule, message):
    if not rule:
        raise Denied(message)


def role_of(asked):
    if asked.user.startswith("Questions:"):
        return "judge"
    return "proposer" if '"edits"' in asked.system + asked.user else "target"


def scripted_turn(asked):
    """As target it looks up the stock if it can, and greets once the skill says to."""
    if role_of(asked) == "judge":
        answer = "yes" if "Hello" in asked.user.rpartition("<<<OUTPUT")[2] else "no"
        return Turn(json.dumps({"q1": {"evidence": "", "reason": "Looked for it.", "answer": answer}}))
    if role_of(asked) == "proposer":
        edit = {"criterion": "greets", "hypothesis": "No rule.", "find": "", "replace": scripted.RULES["greets"]}
        return Turn(json.dumps({"causes": ["No rule."], "edits": [edit]}))
    if asked.has_tools and asked.tool_result is None:
        return Turn(call={"part": "bolt"})
    greeting = "Hello. " * (scripted.RULES["greets"] in asked.system)
    return Turn(f"{greeting}Noted: {asked.user} {asked.tool_result or ''}".strip())


class Hosted(LoopbackServer):
    """A subclass has `read(request)`, which enforces the provider's rules, and `write(turn)`."""

    name = route = ""
    base = "/v1"
    options = {}

    def __init__(self):
        super().__init__(scripted_turn)
        self.answered, self.denied = [], []

    def model(self, **options):
        return {"model": self.name, "api_base": self.url.removesuffix("/v1") + self.base, **self.options, **options}

    def respond(self, path, request):
        try:
            if not path.partition("?")[0].endswith(self.route):
                raise Denied(f"No route {path}", 404)
            asked = self.read(request)
            turn = self.answer(asked)
        except Denied as denial:
            self.denied.append(denial.message)
            return denial.status, self.error(denial), {}
        self.answered.append(asked)
        return 200, self.write(turn), {}

    def error(self, denial):
        return {"error": {"message": denial.message, "type": "invalid_request_error", **denial.details}}
