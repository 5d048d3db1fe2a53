"""Reaching S3, or another server of its protocol, by the usual AWS settings."""

import configparser
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pyarrow import fs

from xformcli.core.errors import DataError, printable


def connect(bucket: str) -> Any:
    # Arrow reads the credentials, but not the endpoint, and would ask AWS for the region.
    environment, profile = os.environ.get, _profile()
    ignores = environment(
        "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", profile.get("ignore_configured_endpoint_urls", "")
    )
    nested = re.search(r"^endpoint_url *= *(\S+)", profile.get("s3", ""), re.MULTILINE)
    endpoint = environment("AWS_ENDPOINT_URL_S3") or environment("AWS_ENDPOINT_URL")
    endpoint = endpoint or (nested[1] if nested else profile.get("endpoint_url"))
    if not endpoint or ignores.lower() == "true":
        return fs.FileSystem.from_uri(f"s3://{bucket}")[0]
    region = environment("AWS_REGION") or environment("AWS_DEFAULT_REGION") or profile.get("region")
    return fs.S3FileSystem(endpoint_override=endpoint, region=region or "us-east-1")


def _profile() -> dict[str, str]:
    """The settings of the profile in use, with those of its `services` section."""
    config = configparser.RawConfigParser(strict=False)
    for variable, default in ("CONFIG", "config"), ("SHARED_CREDENTIALS", "credentials"):
        path = os.path.expanduser(os.environ.get(f"AWS_{variable}_FILE", f"~/.aws/{default}"))
        try:
            config.read(path, "utf-8-sig")
        except configparser.Error:  # its message would quote the line, which may hold a key
            raise DataError(f"{printable(path)} is not a valid file of AWS settings") from None
    sections = {" ".join(name.replace('"', "").split()): config[name] for name in config}
    name = os.environ.get("AWS_PROFILE") or os.environ.get("AWS_DEFAULT_PROFILE") or "default"
    profile = {**sections.get(f"profile {name}", {}), **sections.get(name, {})}
    return {**profile, **sections.get(f"services {profile.get('services')}", {})}


@contextmanager
def explaining_errors(url: str) -> Iterator[None]:
    try:
        yield
    except DataError:
        raise
    except (OSError, ValueError) as error:
        raise DataError(
            f"cannot reach {printable(url)}: {printable(str(error))}",
            "Check AWS_ACCESS_KEY_ID or AWS_PROFILE, AWS_REGION and AWS_ENDPOINT_URL.",
        ) from error


def entries(filesystem: Any, folder: str, recursive: bool = False) -> list[Any]:
    selector = fs.FileSelector(folder, allow_not_found=True, recursive=recursive)
    return list(filesystem.get_file_info(selector))


def exists(info: Any) -> bool:
    return bool(info.type != fs.FileType.NotFound)
