"""The kinds of worker that can be started by name. Each is imported on use, since most commands start none."""

from functools import partial
from pkgutil import resolve_name

from ampelopsis import readers
from ampelopsis.config import Config
from ampelopsis.workers.worker import MakeWorker

# The stages that are a downloader, and the fetcher that each is given.
FETCHERS = {
    "download": "ampelopsis.workers.download.fetchers.curl:CurlFetcher",
    "drive": "ampelopsis.workers.download.fetchers.browser:BrowserFetcher",
}
FOLDER_FETCHER = "ampelopsis.workers.download.fetchers.folder:FolderFetcher"
STAGES = (*FETCHERS, "parse", "index")


def worker_for(stage: str, config: Config) -> MakeWorker:
    if stage == "index":
        from ampelopsis.workers.index.indexer import Indexer

        return Indexer
    from ampelopsis.workers.download.downloader import Downloader
    from ampelopsis.workers.parse.parser import Parser

    readers.version("text/html")  # It imports the reader, which forked workers then find ready.
    if stage == "parse":
        return Parser
    return partial(Downloader, resolve_name(FOLDER_FETCHER if config.site_folder else FETCHERS[stage]))
