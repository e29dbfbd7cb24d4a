"""Dates as documents state them."""

import re
from contextlib import suppress
from datetime import datetime

# Programs write 1601, 1899 or year 1 for "no date".
_PLAUSIBLE_YEARS = range(1900, 2200)
# Day and month in digits are left out: 01/02/2024 is two different days.
_SPELLINGS = ("%B %d, %Y", "%b %d, %Y", "%d %B %Y", "%d %b %Y", "%Y/%m/%d", "%Y-%m-%d")


def parse_date(text: str) -> datetime | None:
    """Read ISO 8601, or an English date such as "March 5, 2024"."""
    text = re.sub(r" (?=[+-]\d\d:?\d\d$)", "", text.strip())
    if not text:
        return None
    with suppress(ValueError):
        return plausible(datetime.fromisoformat(text))
    for spelling in _SPELLINGS:
        with suppress(ValueError):
            return plausible(datetime.strptime(text, spelling))
    return None


def plausible(date: datetime) -> datetime | None:
    return date if date.year in _PLAUSIBLE_YEARS else None
