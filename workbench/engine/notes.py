"""What every result says of how its study was read."""

from collections.abc import Awaitable, Callable
from typing import Any

from workbench.engine.plan import Plan
from workbench.engine.session import Session


def study_notes(plan: Plan) -> list[str]:
    cases = plan.spec.cases
    distinct = len({case.cluster_id for case in cases})
    copies = (
        f"Only {distinct} of the {len(cases)} cases are distinct. Copies and near copies count as one in every "
        "interval, and are held out together or not at all."
    )
    return [*plan.spec.notes, *plan.runner.notes, *([copies] if distinct < len(cases) else [])]


async def with_notes(procedure: Callable[[Session], Awaitable[dict[str, Any]]], session: Session) -> dict[str, Any]:
    result = await procedure(session)
    return result | {"notes": [*result.get("notes", ()), *study_notes(session.plan)]}
