"""What a pod is called, and where its documents stand in an index."""

import os
import re
import unicodedata

from peafly.crawl.pod_sources import POD_PREFIX
from peafly.crawl.sources import is_url

LONGEST_NAME = 100

_SUFFIXES = re.compile(r"(\.(pod|jsonl|ndjson|json))?(\.(gz|bz2|xz|zst))?\Z", re.IGNORECASE)
# Names share a table with paths and URLs, and are typed as arguments: none may pass for these or an option.
_NOT_IN_A_NAME = re.compile(r"[/\\:\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_NOT_AT_ITS_START = " .-~"


def clean_name(name: str) -> str:
    name = _NOT_IN_A_NAME.sub("-", unicodedata.normalize("NFC", name[:LONGEST_NAME]))
    return name.lstrip(_NOT_AT_ITS_START).rstrip() or "pod"


def name_of_file(path: str) -> str:
    return clean_name(_SUFFIXES.sub("", os.path.basename(path), count=1))


def location_in_index(name: str, location: str) -> str:
    """Whatever a pod calls a document, it is no local path and no other pod's."""
    return location if is_url(location) else f"{POD_PREFIX}{name}/{location}"


def location_in_pod(name: str, location: str) -> str:
    return location.removeprefix(f"{POD_PREFIX}{name}/")
