"""How much of a dollar budget one call gets. It may write no more than that pays for, so the budget holds."""

import math
from dataclasses import dataclass

import orjson

from workbench.domain.results import Spend
from workbench.domain.settings import ModelSettings
from workbench.models.catalogue import Abilities
from workbench.models.messages import Reply, Request

MARGIN = 4  # times the dearest call so far, so that an allowance seldom cuts a reply off
LEEWAY = 0.05  # of the limit: what the last call may spend beyond it, to finish its reply
MOST_UNUSED = 0.2  # of the limit: what may be left over because the dearest call would not fit again
BYTES_PER_TOKEN = 3  # English has four, while code and other scripts have fewer
NEARLY = 0.9  # of a limit counts as reaching it, since counts can fall a little short
ASSUMED_TOKENS = 1000  # written for a request that was dropped, until a reply has been seen


@dataclass(frozen=True)
class Quote:
    """What is known of a request's cost before it is sent."""

    prompt: float = 0.0  # dollars
    token: float | None = None  # dollars for each one written, if the price is known
    own_limit: float = 0  # on the tokens that it writes. A ceiling matters only below this
    least: float = 0.0  # dollars for the prompt and the lowest ceiling that the provider takes

    @classmethod
    def of(cls, settings: ModelSettings, abilities: Abilities, request: Request) -> "Quote":
        if (price := abilities.price) is None:
            return cls()
        texts, image_tokens = request.apart_from_images()
        size = len(orjson.dumps([texts, request.tools, request.schema], default=str))
        given = {
            **request.defaults,
            **settings.model_dump(include={"max_tokens"}, exclude_none=True),
            **settings.params,
        }
        limits = (given.get("max_completion_tokens"), given.get("max_tokens"), abilities.longest_reply)
        own_limit = 0 if settings.is_function else next(filter(None, limits), math.inf)
        prompt = price.input * (size / BYTES_PER_TOKEN + image_tokens)
        return cls(prompt, price.output, own_limit, prompt + price.output * abilities.lowest_limit)

    def ceiling(self, usd: float) -> int | None:
        """The tokens that this allowance pays for, unless the model would stop sooner anyway."""
        tokens = max((usd - self.prompt) / self.token, 1) if self.token else math.inf
        return int(tokens) if tokens < self.own_limit else None

    def cut_off(self, usd: float, reply: Reply) -> bool:
        """Whether this allowance's ceiling cut the reply off, and not a lower limit of the server's."""
        ceiling = self.ceiling(usd)
        return bool(ceiling and reply.cut_off and (reply.output_tokens or 0) >= NEARLY * ceiling)

    def if_dropped(self, spend: Spend, role: str) -> float | None:
        """The provider may well finish the reply and bill it, so it counts as an average call."""
        if role in spend.usd_by_role:
            return max(spend.usual(role), self.prompt)
        if self.token is None:
            return None
        return self.prompt + self.token * min(ASSUMED_TOKENS, self.own_limit or math.inf)


def ran_out(usd: float, reply: Reply) -> bool:
    """Whether a program that was allowed this much stopped for want of more."""
    return bool(reply.unusable) and (reply.usd or 0) >= NEARLY * usd > 0


@dataclass(frozen=True)
class Claim:
    """One call's claim on a limit in dollars."""

    likely: float
    dearest: float
    sharers: int  # how many calls what is left is divided among
    most: float = math.inf
    margin: float = MARGIN

    def grant(self, limit: float, spent: float, held: float) -> float | None:
        """Its allowance, while the calls in flight hold `held`. None if there is no room."""
        if spent + max(self.likely, min(self.dearest, MOST_UNUSED * limit)) > limit * (1 + 1e-9):
            return None
        room = limit * (1 if held else 1 + LEEWAY) - spent
        share, safe = room / self.sharers, max(self.margin * self.dearest, self.likely)
        if room - held < min(max(share * 0.6, safe), room, self.most):
            return None
        return min(max(share, safe), room - held, self.most)


@dataclass
class Permit:
    usd: float  # the allowance
    paid: float | None = None  # stays None if the request was refused, which is free
