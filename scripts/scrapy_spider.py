"""The peer for bench_web.py: fetches a site and follows its links, keeping nothing. Needs Scrapy.

python scripts/scrapy_spider.py usual|tuned START_URL CONCURRENCY
"""

import re
import sys
from collections.abc import Iterator
from typing import Any
from urllib.parse import urljoin

from scrapy import Request, Spider
from scrapy.crawler import CrawlerProcess
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule

KIND, START, CONCURRENCY = sys.argv[1], sys.argv[2], int(sys.argv[3])
FOLDER = urljoin(START, ".")


class Usual(CrawlSpider):
    """As Scrapy's manual has it."""

    name = "usual"
    rules = (Rule(LinkExtractor(allow="^" + re.escape(FOLDER))),)


class Tuned(Spider):
    """Makes a request only for a new link, which spares Scrapy's duplicate filter most of its work."""

    name = "tuned"

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.seen = {START}

    def parse(self, response: Any) -> Iterator[Request]:
        for reference in {link.partition("#")[0] for link in response.xpath("//a/@href").getall()}:
            url = urljoin(response.url, reference)
            if url.startswith(FOLDER) and url not in self.seen:
                self.seen.add(url)
                yield Request(url)


if __name__ == "__main__":
    process = CrawlerProcess(
        {
            "CONCURRENT_REQUESTS": CONCURRENCY,
            "CONCURRENT_REQUESTS_PER_DOMAIN": CONCURRENCY,
            "DOWNLOAD_DELAY": 0,
            "ROBOTSTXT_OBEY": True,
            "COOKIES_ENABLED": False,
            "TELNETCONSOLE_ENABLED": False,
            "LOG_LEVEL": "ERROR",
        }
    )
    process.crawl({"usual": Usual, "tuned": Tuned}[KIND], start_urls=[START])
    process.start()
