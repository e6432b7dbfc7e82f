"""A plain Scrapy spider: title, text and links of every page, 32 at once. Prints pages and seconds as JSON.

With --lean it does less than siteanalysis: it resolves each distinct address of a page once, not each link, and
takes the text in one piece.
"""

import json
import sys
import time

import scrapy
from scrapy.crawler import CrawlerProcess
from scrapy.http import HtmlResponse

seed, pages, clock = sys.argv[1], [], {}


class Spider(scrapy.Spider):
    name = "plain"

    async def start(self):
        clock["start"] = time.perf_counter()
        yield scrapy.Request(seed)

    def parse(self, response):
        if not isinstance(response, HtmlResponse):
            return
        hrefs = [href.partition("#")[0] for href in response.css("a::attr(href)").getall()]
        links = [response.urljoin(href) for href in (dict.fromkeys(hrefs) if "--lean" in sys.argv else hrefs)]
        if "--lean" in sys.argv:
            text = response.xpath("string(//body)").get()
        else:
            text = " ".join(response.css("body ::text").getall())
        pages.append({"url": response.url, "title": response.css("title::text").get(), "text": text, "links": links})
        clock["end"] = time.perf_counter()
        for link in links:
            if link.startswith(seed) and link not in self.seen:
                self.seen.add(link)
                yield scrapy.Request(link)


settings = {"CONCURRENT_REQUESTS": 32, "CONCURRENT_REQUESTS_PER_DOMAIN": 32, "DOWNLOAD_DELAY": 0}
process = CrawlerProcess(settings | {"LOG_ENABLED": False, "TELNETCONSOLE_ENABLED": False})
process.crawl(Spider, seen={seed})
process.start()
print(json.dumps({"pages": len(pages), "seconds": clock["end"] - clock["start"]}))
