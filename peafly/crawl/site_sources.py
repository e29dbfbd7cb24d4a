"""Sites and URL lists as sources: what the user typed, and what is remembered of it."""

from __future__ import annotations

import os
import sys
from dataclasses import dataclass, field
from pathlib import Path

from peafly.crawl.sources import Source, true_path
from peafly.errors import InputError
from peafly.formats import Unreadable
from peafly.formats.decoding import decode
from peafly.web import urls
from peafly.web.lists import list_entries
from peafly.web.records import Problem

LIST_PREFIX = "list:"
STANDARD_INPUT = "-"
MAX_LIST_BYTES = 256 * 2**20


@dataclass(slots=True)
class Addresses:
    """Addresses as read from the user. Only this holds logins, and it is never saved."""

    starts: dict[str, None] = field(default_factory=dict)
    logins: dict[str, str] = field(default_factory=dict, repr=False)
    rejected: dict[str, Problem] = field(default_factory=dict)

    def add(self, text: str) -> None:
        try:
            url, login = urls.read_typed(text)
        except urls.NotWebError:
            self.rejected[urls.masked(text)] = Problem("not a web address")
        except ValueError:
            self.rejected[urls.masked(text)] = Problem("malformed URL")
        else:
            self.starts[url] = None
            if login:
                self.logins[urls.origin(url)] = login


class NamedSource(Source):
    """A source that was named for this crawl. `addresses` is no field, so it is not saved with the rest."""

    addresses: Addresses


def canonical(url: str) -> str:
    """The form of an address that is stored as a location."""
    try:
        return urls.read_typed(url)[0]
    except ValueError:
        raise InputError(f"{urls.masked(url)} is not a valid web address. Check its host and port.") from None


def name_site(address: str) -> NamedSource:
    source = NamedSource(canonical(address), "site")
    source.addresses = Addresses()
    source.addresses.add(address)
    return source


def name_list(file: str) -> NamedSource:
    path = os.path.expanduser(file)
    addresses = read_list(path)
    if not addresses.starts:
        raise InputError(f"{file} holds no web address. Give one address a line, or exported bookmarks.")
    # A pipe cannot be read again, so its addresses join those from standard input.
    source = NamedSource(LIST_PREFIX + (true_path(path) if os.path.isfile(path) else STANDARD_INPUT), "list")
    source.addresses = addresses
    return source


def read_list(path: str) -> Addresses:
    addresses = Addresses()
    try:
        if path == STANDARD_INPUT:
            data = sys.stdin.buffer.read(MAX_LIST_BYTES + 1)
        else:
            with Path(path).open("rb") as file:
                data = file.read(MAX_LIST_BYTES + 1)
        if len(data) > MAX_LIST_BYTES:
            raise InputError(f"The list {path} is over {MAX_LIST_BYTES // 2**20} MB. Split it.")
        for entry in list_entries(decode(data)):
            addresses.add(entry)
    except InputError:
        raise
    except (OSError, Unreadable, ValueError, RecursionError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read the list {path}: {cause}.") from error
    return addresses


def current_addresses(source: Source, notices: list[str]) -> Addresses:
    """What the source stands for now. A list is read again, and keeps the addresses that it had."""
    addresses = Addresses()
    path = source.location.removeprefix(LIST_PREFIX)
    if isinstance(source, NamedSource):
        addresses = source.addresses
    elif source.kind == "site":
        addresses.add(source.location)
    elif path != STANDARD_INPUT and os.path.isfile(path):
        try:
            addresses = read_list(path)
        except InputError as error:
            notices.append(f"{error} Its remembered addresses were refreshed.")
    if source.kind == "list":
        addresses.starts = dict.fromkeys(source.state.get("urls", ())) | addresses.starts
        source.state["urls"] = list(addresses.starts)
    source.state["logins_for"] = sorted({*source.state.get("logins_for", ()), *addresses.logins})
    return addresses
