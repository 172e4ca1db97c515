"""The Scrapy peer, tuned: XPath for links, its own seen-set, no cookies, robots.txt or middleware it can spare.

spider.py DELAY SEED...

If its folder has a selectors.json, it writes those fields of each page to items.jsonl.
"""

import json
import sys
from pathlib import Path
from urllib.parse import urljoin

import scrapy
from scrapy.crawler import CrawlerProcess

DELAY, SEEDS = float(sys.argv[1]), tuple(sys.argv[2:])
FIELDS = json.loads(Path("selectors.json").read_text()) if Path("selectors.json").exists() else {}


def first_value(response, selector):
    """An attribute, or an element's text without its scripts and styles."""
    if not (found := response.css(selector)):
        return None
    if isinstance(root := found[0].root, str):
        return root.strip()
    return "".join(root.xpath("descendant-or-self::text()[not(parent::script or parent::style)]")).strip()


class Spider(scrapy.Spider):
    name = "peer"
    start_urls = SEEDS

    def __init__(self):
        super().__init__()
        self.seen = set(SEEDS)

    def parse(self, response):
        if isinstance(response, scrapy.http.HtmlResponse):
            if FIELDS:
                yield {"url": response.url, "data": {name: first_value(response, css) for name, css in FIELDS.items()}}
            for href in {href.partition("#")[0] for href in response.selector.root.xpath("//a/@href")}:
                url = urljoin(response.url, href)
                if url not in self.seen and url.startswith(SEEDS):
                    self.seen.add(url)
                    yield scrapy.Request(url, dont_filter=True)


process = CrawlerProcess(
    {
        "LOG_LEVEL": "ERROR",
        "COOKIES_ENABLED": False,
        "ROBOTSTXT_OBEY": False,
        "TELNETCONSOLE_ENABLED": False,
        "REFERER_ENABLED": False,
        "METAREFRESH_ENABLED": False,
        "CONCURRENT_REQUESTS": 100,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 8,
        "DOWNLOAD_DELAY": DELAY,
        "RANDOMIZE_DOWNLOAD_DELAY": False,
        "FEEDS": {"items.jsonl": {"format": "jsonlines"}} if FIELDS else {},
    }
)
process.crawl(Spider)
process.start()
