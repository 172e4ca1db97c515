"""The usual fetcher."""

from ampelopsis.workers.download.fetchers import Fetcher, PageRequest


class CurlFetcher(Fetcher):
    """Fetches with libcurl, on the downloader's own loop."""

    def fetch(self, request: PageRequest) -> None:
        self.loop.multi.start(request.client, request.transfer)
