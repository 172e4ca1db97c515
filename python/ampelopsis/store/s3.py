"""A body_store in S3, or in a server that speaks its protocol."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache
from typing import Any

from ampelopsis.config import extras
from ampelopsis.errors import StoreError, UsageError

# How long the server may stay silent.
PATIENCE = timedelta(seconds=20)
# An upload shows no progress, so it gets that long for each so many bytes: 200 kbit/s is enough.
_BYTES_PER_PATIENCE = 500_000


def _endpoint_variable() -> str:
    names = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
    return next(filter(None, map(os.environ.get, names)), "")


def _uses_profile() -> bool:
    """As in AWS's own tools, keys in the environment come first."""
    if os.environ.get("AWS_ACCESS_KEY_ID") or os.environ.get("AWS_SKIP_SIGNATURE", "").lower() in ("true", "1"):
        return False
    files = (
        os.environ.get("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"),
        os.environ.get("AWS_CONFIG_FILE", "~/.aws/config"),
    )
    return bool(os.environ.get("AWS_PROFILE")) or any(os.path.exists(os.path.expanduser(file)) for file in files)


def _profile_options() -> dict[str, Any]:
    """The keys, region and endpoint of an AWS profile. obstore reads none itself."""
    boto3, errors = extras.require("boto3", "s3"), extras.require("botocore.exceptions", "s3")
    provider = extras.require("obstore.auth.boto3", "s3").Boto3CredentialProvider
    try:
        session = boto3.Session(region_name=os.environ.get("AWS_REGION"))
        # boto3 renews temporary keys when ten minutes are left at the latest, so none is kept for longer.
        options = {"credential_provider": provider(session, ttl=timedelta(minutes=10))}
        return options if _endpoint_variable() else options | {"endpoint": session.client("s3").meta.endpoint_url}
    except (errors.BotoCoreError, errors.ClientError, ValueError) as error:
        raise UsageError(f"Cannot use the AWS profile: {error}. Check AWS_PROFILE and the files in ~/.aws.") from None


class Bucket:
    """Its endpoint, region and keys come from the usual AWS_* variables or a profile, and are never stored."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._errors = extras.require("obstore.exceptions", "s3")
        self._options = _profile_options() if _uses_profile() else {}
        self._client = cache(self._open)
        # A download may take any time, as long as bytes keep coming.
        self._store = self._client(timeout=timedelta(days=1), read_timeout=PATIENCE)

    def _open(self, **limits: timedelta) -> Any:
        endpoint = self._options.get("endpoint") or _endpoint_variable()
        with self._explaining():
            return extras.require("obstore.store", "s3").S3Store.from_url(
                self._url,
                client_options={"allow_http": endpoint.startswith("http://"), **limits},
                retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=5)},
                # Else even one object is deleted with DeleteObjects, which not every server has.
                disable_bulk_delete=True,
                **self._options,
            )

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (OSError, self._errors.BaseError) as error:
            text = str(error)
            cause = text.partition("\n")[0][:300]
            if (isinstance(error, FileNotFoundError) and "NoSuchBucket" not in text) or "InvalidRange" in text:
                raise ValueError(cause) from None
            source = "AWS profile" if self._options else "AWS_* variables"
            raise StoreError(f"Cannot use the body_store {self._url}: {cause}. Check the {source}.") from None

    def write(self, key: str, data: bytes) -> None:
        # A time limit belongs to a client, so limits are powers of two, and few clients serve all sizes.
        client = self._client(timeout=PATIENCE * 2 ** (len(data) // _BYTES_PER_PATIENCE).bit_length())
        try:
            with self._explaining():
                # The parts of a multipart upload that is killed would stay, unlisted and paid for.
                client.put(key, data, use_multipart=False)
        except ValueError as error:
            raise StoreError(f"Cannot write to the body_store {self._url}: {error}.") from None

    def read(self, key: str, ranges: Sequence[tuple[int, int]]) -> list[bytes]:
        starts, lengths = zip(*ranges, strict=True)
        with self._explaining():
            return list(map(bytes, self._store.get_ranges(key, starts=starts, lengths=lengths)))

    def sizes(self, prefix: str) -> dict[str, int]:
        with self._explaining():
            return {each["path"]: each["size"] for some in self._store.list(prefix) for each in some}

    def delete(self, key: str) -> None:
        with suppress(ValueError), self._explaining():
            self._store.delete(key)
