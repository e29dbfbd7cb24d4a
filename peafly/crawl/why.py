"""Whether something is indexed, and if not, which rule or error kept it out."""

from __future__ import annotations

import os
import shlex
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING

from peafly.crawl.file_reader import UNREADABLE
from peafly.crawl.ledger import FILES, FileRecord, freshness, is_crawled, tally_folders
from peafly.crawl.pod_sources import pod_named
from peafly.crawl.report import Verdict
from peafly.crawl.sources import Options, Source, is_url, link_path, load_sources, rules_of, true_path
from peafly.crawl.survey import PLACEHOLDER, UNREADABLE_FOLDER
from peafly.folders import listing
from peafly.folders import rules as causes
from peafly.folders.flags import is_placeholder
from peafly.folders.forgotten import Forgotten
from peafly.folders.paths import lineage
from peafly.folders.rules import Barred, Exclusion, Rules
from peafly.folders.secrets import SECRET
from peafly.formats.unreadable import POD

if TYPE_CHECKING:
    from peafly.store.store import Store, View

_NAME_IT = "To let it in: peafly crawl {path}"
# For each cause: what to say of the file or folder that a rule stopped at, and how to let it in.
_EXPLANATIONS = {
    causes.HIDDEN: ("is hidden", "To let hidden files in: peafly crawl {source} --hidden"),
    causes.IGNORED: ("is named by {detail}", "To disregard ignore files: peafly crawl {source} --no-ignore"),
    causes.DEPENDENCIES: ("is a dependency or cache folder", _NAME_IT),
    causes.EXCLUDED: (
        "matches --exclude {detail}",
        "To drop the patterns: peafly crawl {source} --exclude ''",
    ),
    causes.NOT_INCLUDED: (
        "matches no --include ({detail})",
        "To drop the patterns: peafly crawl {source} --include ''",
    ),
    causes.FORGOTTEN: ("was forgotten", "To let it back in: peafly crawl {culprit}"),
    causes.OWN_INDEX: ("is the index itself", ""),
    causes.OTHER_INDEX: ("is another index of peafly's", ""),
    causes.NO_SOURCE: ("is outside every source", _NAME_IT),
    SECRET: (
        "looks like a secret: a private key, a .env file, a password store or a shell's history",
        "If it is none: peafly crawl {path} --include {name}",
    ),
    listing.SPECIAL: ("is a pipe, a socket or a device", ""),
    listing.BROKEN_LINK: ("is a link to {detail}, which cannot be reached", ""),
    listing.OUTSIDE_LINK: ("is a link to the folder {detail}, which is outside the sources", _NAME_IT),
    PLACEHOLDER: ("is a cloud drive's placeholder", "Download it, then run: peafly crawl"),
    UNREADABLE_FOLDER: ("cannot be read", "Give yourself access, then run: peafly crawl"),
}
_REFRESH = "To bring the index up to date: peafly crawl"


def why(store: Store, location: str | os.PathLike[str]) -> Verdict:
    location = os.fsdecode(location)
    with store.read() as view:
        sources, forgotten = load_sources(view), Forgotten(view)
        if is_url(location):
            verdict = _why_url(view, location, forgotten)
        elif pod := pod_named(sources, location):
            verdict = _why_source(pod)
        elif location in sources and sources[location].kind != "path":
            verdict = _why_source(sources[location])
        else:
            verdict = _why_path(view, rules_of(sources, forgotten, store), sources, location)
        return verdict if verdict.indexed else _why_added(view, location, verdict.location) or verdict


def _why_added(view: View, *locations: str) -> Verdict | None:
    for entry in view.entries():
        if entry.location in locations and not is_crawled(entry):
            origin = f"imported with the pod {entry.namespace}" if entry.namespace else "added by a program"
            return Verdict(entry.location, True, f"is indexed: it was {origin}.", source=entry.namespace or None)
    return None


def _why_source(source: Source) -> Verdict:
    reason = f"is a source of {source.files:,} indexed documents."
    return Verdict(source.location, source.files > 0, reason, when=source.crawled, source=source.location)


def _why_url(view: View, address: str, forgotten: Forgotten) -> Verdict:
    from peafly.crawl import sites

    url = sites.canonical(address)
    verdict = sites.why(view, url)
    if not verdict.indexed and forgotten.covers(url, below=verdict.source or ""):
        return _left_out(url, None, Barred(url, Exclusion(causes.FORGOTTEN)))
    return verdict


def _why_path(view: View, rules: Rules, sources: dict[str, Source], location: str) -> Verdict:
    path = link_path(location)
    if not rules.source_of(path):
        path = true_path(path)
    source = rules.source_of(path)
    if record := view.get(FILES, path):
        return replace(_why_read(view, path, record), source=source)
    if barred := _barring(rules, path):
        if barred.exclusion.cause == listing.INSIDE_LINK:
            target = _why_path(view, rules, sources, true_path(path))
            return replace(target, location=path, reason=f"is a link to {target.location}, which {target.reason}")
        return _left_out(path, source, barred)
    absent = Verdict(path, False, "does not exist, and is not in the index.", source=source)
    if source is None:
        return absent
    when, problem = sources[source].crawled, sources[source].problem
    files, _, skipped = tally_folders(view, path)
    if files or skipped or (path == source and when):
        left_out = ", ".join(f"{count:,} {cause}" for cause, count in skipped.items())
        reason = f"is crawled, and has {files:,} indexed files." + (f" Left out: {left_out}." if skipped else "")
        reason += f" At the last crawl, its source was {problem}." if problem else ""
        return Verdict(path, files > 0, reason, when=when, source=source)
    if not os.path.exists(path):
        return absent
    if os.path.isdir(path) and not os.listdir(path):
        return Verdict(path, False, "is an empty folder.", source=source)
    return Verdict(path, False, "has not been crawled yet: no rule keeps it out.", _REFRESH, source=source)


def _barring(rules: Rules, path: str) -> Barred | None:
    """What would stop a crawl on its way to `path`."""
    is_link = os.path.islink(path)
    if rules.source_of(path) is None:
        marked = next((place for place in lineage(path) if place in rules.forgotten), None)
        if marked:
            return Barred(marked, Exclusion(causes.FORGOTTEN))
        if not os.path.lexists(path):
            return None
        return rules.refuse_source(path, Options()) or Barred(path, Exclusion(causes.NO_SOURCE))
    is_folder = os.path.isdir(path) and not is_link
    barred = rules.reach_settled(path) if is_folder else rules.judge_path(path)
    if isinstance(barred, Barred):
        return barred
    for folder in lineage(path):
        if rules.source_of(folder) and os.path.isdir(folder) and not os.access(folder, os.R_OK | os.X_OK):
            return Barred(folder, Exclusion(UNREADABLE_FOLDER))
    if is_folder or not os.path.lexists(path):
        return None
    if (is_link or not os.path.isfile(path)) and (exclusion := listing.judge_target(rules, path)):
        return Barred(path, exclusion)
    return Barred(path, Exclusion(PLACEHOLDER)) if is_placeholder(os.stat(path)) else None


def _left_out(path: str, source: str | None, barred: Barred) -> Verdict:
    cause, detail = barred.exclusion
    reason, remedy = _EXPLANATIONS[cause]
    if cause == SECRET and (barred.path != path or detail or os.path.isdir(path)):
        remedy = "To index something of it, copy that to another place and name."
    subject = "it" if barred.path == path else f"the folder {barred.path}"
    if detail and "{detail}" not in reason:
        subject = f"it is a link to {detail}, which"
    names = {
        "path": path,
        "source": source or path,
        "name": os.path.basename(path),
        "culprit": detail or barred.path,
    }
    remedy = remedy.format_map({key: shlex.quote(name) for key, name in names.items()})
    return Verdict(path, False, f"is left out: {subject} {reason.format(detail=detail)}.", remedy, cause, None, source)


def _why_read(view: View, path: str, record: FileRecord) -> Verdict:
    cause, indexed, state = record["cause"], record["documents"] > 0, freshness(view, path)
    problem = f"{cause} ({record['detail']})" if record["detail"] else cause
    if indexed:
        reason = "is indexed" + (f", as {record['documents']:,} documents" if record["documents"] > 1 else "")
        reason += f", with a problem: {problem}." if cause else "."
    else:
        reason = f"is not indexed: {problem or 'it holds no text'}."
    remedy = ""
    if state != "current":
        reason, remedy = f"{reason} It has {state} since it was read.", _REFRESH
    elif cause == UNREADABLE:
        remedy = "Each crawl tries it again."
    elif record["strikes"] and cause:
        again = record["retry"]
        remedy = "The next crawl tries it once more." if again else "It failed twice, and is left until it changes."
    elif cause == POD:
        remedy = f"To search what it holds: peafly pod import {shlex.quote(path)}"
    elif not indexed:
        remedy = "To let it in, save a copy as text or in another format that peafly reads."
    when = datetime.fromtimestamp(record["read_at"]).astimezone()
    return Verdict(path, indexed, reason, remedy, cause, when)
