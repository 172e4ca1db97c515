"""The library's front door."""

from ampelopsis.library.results import Results
from ampelopsis.library.upkeep import Upkeep


class Crawl(Results, Upkeep):
    """A crawl, in the database that the settings name.

    Settings given as keywords beat those in the environment and in the ini, which is `config` or
    is found as the command finds it. The crawl is created by the first `seed` or `run`.
    """
