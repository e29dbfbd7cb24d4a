"""A hit as plain data, for JSON."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from peafly.results import Hit


def hit_record(hit: "Hit", freshness: str) -> dict[str, Any]:
    record: dict[str, Any] = {
        "location": hit.location,
        "part": hit.part,
        "title": hit.title,
        "date": hit.date and hit.date.isoformat(),
        "score": hit.score,
        "snippet": hit.snippet,
        "line": hit.line,
        "page": hit.page,
        "highlights": hit.highlights,
        "passages": [
            {"snippet": shown.snippet, "line": shown.line, "page": shown.page, "highlights": shown.highlights}
            for shown in hit.passages
        ],
        "more": hit.more,
        "by_meaning": hit.by_meaning,
        "freshness": freshness,
        "pod": hit.pod,
    }
    if hit.explanation is not None:
        record["explanation"] = hit.explanation
    return record
