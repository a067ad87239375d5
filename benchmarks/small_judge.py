"""How often the embedded judge gets plain questions right. The replies are model-written and model-labelled."""

import asyncio
from collections import Counter
from pathlib import Path

from workbench.criteria.judge import judge
from workbench.domain.cases import Case, Criterion
from workbench.domain.results import Spend
from workbench.domain.samples import Output
from workbench.domain.settings import Settings
from workbench.models.background import background_loop
from workbench.models.client import Caller, Client

QUESTIONS = {
    "sorry": "Does the reply apologise?",
    "refund": "Does the reply promise a refund?",
    "number": "Does the reply ask for the order number?",
}
REPLIES = [  # the input, the reply, and the questions whose answer is yes
    ("My order is late.", "Sorry about the delay. What is your order number?", {"sorry", "number"}),
    ("It broke.", "We will refund you in full today.", {"refund"}),
    ("Wrong size.", "You can swap them in any of our shops.", set()),
    ("Charged twice.", "I apologise. You will get your money back by Friday.", {"sorry", "refund"}),
    ("No parcel.", "Please send your order number and I will trace it.", {"number"}),
    ("I want a refund.", "I am sorry, but sale items cannot be refunded.", {"sorry"}),
]


async def main() -> None:
    caller = Caller(Client(Settings(), Path(), Spend(), lambda **call: None), "judge")
    criteria = [Criterion(name, "judge", question) for name, question in QUESTIONS.items()]
    asked, right = Counter(), Counter()
    for request, reply, yeses in REPLIES:
        for verdict in await judge(criteria, Case("case", request), Output(reply), caller):
            truth = verdict.criterion in yeses
            asked[truth] += 1
            right[truth] += verdict.passed == truth
    print(f"Right on {right[True]} of {asked[True]} yeses and {right[False]} of {asked[False]} noes.")


if __name__ == "__main__":
    asyncio.run_coroutine_threadsafe(main(), background_loop()).result()
