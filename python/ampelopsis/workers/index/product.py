"""What the index stage needs of each kind of result."""

from typing import Generic, TypeVar

from ampelopsis.config import Config
from ampelopsis.config.rulebook import Rulebook
from ampelopsis.config.settings import Settings
from ampelopsis.db.indexing import IndexPage
from ampelopsis.db.session import Session

Given = TypeVar("Given")
Result = TypeVar("Result")


class Product(Generic[Given, Result]):
    """Makes one kind of result, a batch of pages at a time. It lasts one epoch."""

    @staticmethod
    def check(settings: Settings) -> None:
        """Raises UsageError if this machine cannot make it. A command calls it before it starts any worker."""

    def __init__(self, session: Session, rules: Rulebook, config: Config) -> None:
        """It may take long, as when it downloads a model, but must not use the session yet."""
        self.session, self.rules, self.config = session, rules, config

    def load(self, pages: list[IndexPage]) -> dict[int, Given]:
        """Reads what the pages' results are made from, by URL id. It may raise StoreError, and is then tried again."""
        raise NotImplementedError

    def make(self, given: Given, settings: Settings) -> Result:
        """Works out one page's result, without the database. An error, or a timeout, becomes that page's problem."""
        raise NotImplementedError

    def store(self, results: list[tuple[IndexPage, Result]]) -> None:
        """Puts results in place of the pages' earlier ones, within the transaction that ends the job."""
        raise NotImplementedError
