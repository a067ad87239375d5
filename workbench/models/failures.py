"""Sorts a provider's errors by what can be done about them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from workbench.domain.errors import CallFailed, ModelError
from workbench.domain.redaction import redact
from workbench.domain.settings import ModelSettings
from workbench.models import catalogue
from workbench.models.messages import Transient

LONG_WAIT = 5.0  # seconds. A request that is broken off sooner was turned away; one held this long was being answered
_BROKEN_OFF = {"ReadError", "RemoteProtocolError", "ServerDisconnectedError", "ClientPayloadError"}  # httpx, aiohttp
_GATEWAY_TIMEOUTS = (408, 504, 524)
# Not "exceeded your current quota", which Gemini also says of its limit for a minute.
_QUOTA = re.compile(
    r"insufficient_quota|(requests|tokens\w*)perday|credit.balance|billing_hard_limit|credits are depleted"
    r"|specified (workspace )?api usage limits|(spend|usage)_limit_(reached|exceeded)|spend(ing)? (cap|limit)"
    r"|key limit exceeded|insufficient.(balance|credits)|free-models-per-day|budget.(has been )?exceeded"
)
_MODERATION = re.compile(
    r"(input|prompt) was flagged|requires moderation|content.(management |filtering )?policy|content_filter"
    r"|content exists risk|data_inspection_failed"
)
_UNKNOWN_MODEL = re.compile("model_not_found|provider not provided|invalid model|not a valid model")
_UNSUPPORTED = re.compile(r"\b(response_format|json_schema|temperature|requested parameters)\b")
_BAD_KEY = re.compile("missing credentials|api_key_invalid")
_OVERFLOW = re.compile("exceeds the (available )?context")
_WAIT_IN_BODY = re.compile(r"(?:retrydelay\W+|retry in )(\d+(?:\.\d+)?)s")


class Rejected(CallFailed):
    """The provider finds the request invalid. `said` is all that it said, in lower case."""

    def __init__(self, message: str, said: str, *, too_long: bool = False) -> None:
        super().__init__(message)
        self.said, self.too_long = said, too_long


class Moderated(Exception):
    """The provider's content filter answered in the model's place."""


def sort_failure(error: Exception, settings: ModelSettings, seconds: float) -> Exception:
    import litellm

    detail = " ".join(redact(str(error)).split())[:400]
    said = f"{error} {getattr(error, 'body', '')}".lower()
    status, model = getattr(error, "status_code", None), settings.model
    if status == 402 or _QUOTA.search(said):
        cure = "Add credit or raise its limit, then run the same name again."
        return ModelError(f"The quota for {model} is used up. {cure} {detail}")
    if status in (400, 403) and (_MODERATION.search(said) or isinstance(error, litellm.ContentPolicyViolationError)):
        return Moderated()
    if status in (403, 404, 500, 501, 502) and _UNSUPPORTED.search(said):  # as gateways report it
        return Rejected(f"{model} rejected the request. {detail}", said)
    if status in (401, 403) or _BAD_KEY.search(said):
        variable = settings.api_key_env or f"{catalogue.provider_name(settings).upper()}_API_KEY"
        if settings.api_base and not settings.api_key_env:
            variable = "`api_key_env`, which a model with `api_base` needs for a key to be sent"
        return ModelError(f"The API key for {model} is missing or was refused. Check {variable}. {detail}")
    if status == 404 or _UNKNOWN_MODEL.search(said):
        return ModelError(f"The model {model} is unknown. Check its name (provider/model) and api_base. {detail}")
    if isinstance(error, litellm.ContextWindowExceededError) or _OVERFLOW.search(said):
        return Rejected(f"The prompt does not fit the context of {model}. {detail}", said, too_long=True)
    causes = set(_causes(error))
    if "ReadTimeout" in causes:
        return Transient(f"{model} timed out; raise its `timeout`. {detail}", "timeout", unanswered=True)
    if seconds >= LONG_WAIT and (status in _GATEWAY_TIMEOUTS or causes & _BROKEN_OFF):
        cure = "A proxy on the way may allow less time than a reply takes."
        return Transient(f"The call to {model} broke off after {seconds:.0f} s. {cure} {detail}", unanswered=True)
    if isinstance(error, litellm.Timeout):
        return Transient(f"{model}: {detail}", "timeout")
    if status and 400 <= status < 500 and status not in (408, 409, 429):
        return Rejected(f"{model} rejected the request. {detail}", said)
    return Transient(f"{model}: {detail}", "rate_limit" if status == 429 else "unavailable", _retry_after(error, said))


def _causes(error: BaseException | None) -> Iterator[str]:
    """litellm's own errors do not tell a request that was sent from a failure to connect."""
    while error is not None:
        yield type(error).__name__
        error = error.__cause__ or error.__context__


def _retry_after(error: Exception, said: str) -> float | None:
    value = (getattr(error, "litellm_response_headers", None) or {}).get("retry-after", "")
    with suppress(ValueError):
        return float(value)
    with suppress(ValueError, TypeError):
        return (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
    return max(map(float, _WAIT_IN_BODY.findall(said)), default=None)
