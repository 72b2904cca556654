"""What an error response means. Servers share no error codes, so this also reads their words."""

import json
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

from epic.core.errors import CallFailed, EpicError, Paused, TaskError
from epic.models.endpoint.address import Address
from epic.models.endpoint.wire import Response

_NO_CREDIT = r"insufficient_quota|billing_hard_limit|billing_not_active|credit balance"
_SPENDING_CAP = (
    r"usage limits?\b|spend(ing)?.(cap|limit)|budget.{0,12}exceeded|exceeded.?budget|key limit exceeded"
    r"|credits are depleted"
)
_CREDIT_IN_USE = r"in.flight"
"""OpenRouter holds credit for each unfinished call."""
_BAD_KEY = r"invalid_api_key|authentication_error|(invalid|incorrect) api.key|api.key (not valid|expired)"
_NO_MODEL = r"model_not_found|(unknown|invalid|no such) model|\bmodel( \S+)? (is )?(not found|does not exist)"
_TOO_LONG = (
    r"context.(length|size|window|limit)|(prompt|input) is too long|request too large|maximum model length"
    r"|input token count|too many (input )?tokens|`inputs` tokens|string_above_max_length"
)
_FILTERED = r"content.(filter|policy|management)|invalid_prompt|flagged|moderation"
_GAVE_UP_WAITING = (408, 502, 504, 520, 524)
"""From a proxy, while the model behind it may have gone on."""
_AT_ONCE_SECONDS = 2.0
"""A 502 that comes sooner is from a proxy that could not reach the model."""


@dataclass(frozen=True, slots=True)
class ServerError:
    status: int
    message: str
    """The server's words on one line, without secrets."""
    labels: str
    """The error's `type` and `code`."""
    param: str
    accepted: bool
    """It came inside a 200, so the model may have run."""
    retry_after: float | None
    seconds: float

    def says(self, pattern: str) -> bool:
        return re.search(pattern, f"{self.labels} {self.message}", re.IGNORECASE) is not None

    def __str__(self) -> str:
        words = self.message if len(self.message) <= 300 else self.message[:300] + "..."
        return f"HTTP {self.status}: {words}" if words else f"HTTP {self.status}"


def read_fault(response: Response, address: Address) -> ServerError:
    error = _innermost(response.body)
    status, accepted = response.status, 200 <= response.status < 300
    if accepted and re.fullmatch(r"[45]\d\d", str(error.get("code"))):
        status = int(error["code"])
    words = _words(error.get("message") or error.get("detail") or "")
    if isinstance(more := error.get("metadata"), dict) and more.get("raw"):  # OpenRouter's provider's words.
        words = f"{words}: {_providers_words(more['raw'])}"
    words = address.clean_message(words)
    message = "".join(filter(str.isprintable, " ".join(words[:4000].split()))).rstrip(".")
    labels = f"{error.get('type') or ''} {error.get('code') or ''}"
    param, wait = str(error.get("param") or ""), _retry_after(response.headers)
    return ServerError(status, message, labels, param, accepted, wait, response.seconds)


def lasting_error(fault: ServerError, model: str, address: Address) -> EpicError | None:
    """The error for a fault that neither waiting nor other parameters will mend."""
    where = address.public
    if _credit_in_use(fault):
        return None
    if fault.says(_SPENDING_CAP):
        return Paused("endpoint", f"The account at {where} has reached a spending cap ({fault}). Raise it.")
    if fault.status == 402 or fault.says(_NO_CREDIT):
        return Paused("endpoint", f"The account at {where} has no credit left ({fault}). Add some.")
    if fault.status == 401 or fault.says(_BAD_KEY):
        return Paused("endpoint", key_message(fault, address))
    if fault.status == 404 or fault.says(_NO_MODEL):
        return Paused(
            "endpoint", f"{where} does not serve {model!r} ({fault}). Check --model and --base-url."
        )
    if fault.status == 413 or fault.says("request too large" if fault.status == 429 else _TOO_LONG):
        return TaskError(
            f"The request is too long for {model} ({fault}). "
            "Shorten the prompt, lower the output limit, or give the server a larger context."
        )
    if fault.status < 500 and fault.says(_FILTERED):
        return TaskError(f"The content filter at {where} refused the prompt ({fault}).")
    return None


def other_error(fault: ServerError, address: Address) -> EpicError:
    where = address.public
    if fault.status == 429 or fault.says("rate.limit") or _credit_in_use(fault):
        message = f"{where} is limiting the rate of calls ({fault})."
        return CallFailed(message, billed=False, rate_limited=True, retry_after=fault.retry_after)
    if fault.accepted:
        return CallFailed(f"{where} answered without a completion ({fault}).", billed=True)
    if fault.status >= 500 or fault.status in (408, 409, 425):
        unreached = fault.status == 502 and fault.seconds < _AT_ONCE_SECONDS
        billed = fault.status in _GAVE_UP_WAITING and not unreached
        return CallFailed(f"{where} failed ({fault}).", billed=billed, retry_after=fault.retry_after)
    if fault.status in (400, 422):
        return TaskError(f"{where} refused the request ({fault}).")
    return Paused(
        "endpoint", f"{where} turned the call away ({fault}). Check --base-url and the key's rights."
    )


def key_message(fault: ServerError, address: Address) -> str:
    if address.key or address.headers:
        return f"{address.public} refused the key ({fault}). Check {address.key_variable or 'the address'}."
    return f"{address.public} needs a key ({fault}). {address.how_to_give_a_key}"


def _credit_in_use(fault: ServerError) -> bool:
    return fault.status == 402 and (fault.says(_CREDIT_IN_USE) or fault.retry_after is not None)


def _providers_words(raw: Any) -> str:
    with suppress(TypeError, ValueError, RecursionError):
        raw = json.loads(raw)
    return _words(_innermost(raw))


def _innermost(body: Any) -> dict[str, Any]:
    if isinstance(body, list) and body:  # Gemini wraps its error in an array.
        body = body[0]
    if isinstance(body, dict) and isinstance(choices := body.get("choices"), list) and choices:
        body = body if body.get("error") else choices[0]
        if isinstance(body, dict) and body.get("finish_reason") and not body.get("error"):
            return {"message": f"the reply ended with {body['finish_reason']}"}
    if isinstance(body, dict) and body.get("error"):
        body = body["error"] if isinstance(body["error"], dict) else {"message": body["error"], **body}
    return body if isinstance(body, dict) else {"message": body}


def _words(message: Any) -> str:
    """Flatten a validation report, leaving out its copy of the request, which would name every parameter."""
    if isinstance(message, list):
        return "; ".join(map(_words, message))
    if isinstance(message, dict):
        if "msg" in message:
            return f"{json.dumps(message.get('loc'))}: {message['msg']}"
        return _words(message.get("detail") or message.get("message") or json.dumps(message))
    return str(message)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[name]) * unit):
                return max(0.0, seconds)
    with suppress(KeyError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
