"""Azure's errors, in Muster's terms."""

from collections.abc import Iterator
from contextlib import contextmanager

from azure.core.exceptions import AzureError, ClientAuthenticationError

from muster.backends.protocol import Cause, CloudError, Failure

_NO_CAPACITY = ("AllocationFailed", "Overconstrained", "SkuNotAvailable", "SpotPriceGreaterThanProvidedMaxPrice")


def classify(code: str, message: str) -> Failure:
    if code == "QuotaExceeded" or (code == "OperationNotAllowed" and "quota" in message.lower()):
        cause = Cause.QUOTA
    else:
        cause = Cause.CAPACITY if any(word in code for word in _NO_CAPACITY) else Cause.OTHER
    return Failure(cause, " ".join(f"{code}: {message}".removeprefix(": ").split()))


def failure(error: AzureError) -> Failure:
    body = getattr(error, "error", None)
    if getattr(error, "status_code", None) == 429:
        # Throttling may come with the code and the words of a quota refusal.
        return Failure(Cause.OTHER, "Azure keeps throttling the subscription's requests")
    return classify(body.code or "", body.message or "") if body else classify("", str(error.message)[:400])


@contextmanager
def explained(doing: str) -> Iterator[None]:
    try:
        yield
    except ClientAuthenticationError as error:
        raise CloudError(
            f"cannot sign in to Azure: {failure(error).message}; check the credential under azure:"
        ) from None
    except AzureError as error:
        raise CloudError(f"cannot {doing} in Azure: {failure(error).message}") from None
