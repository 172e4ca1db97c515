"""What a downloader has gathered and not yet delivered."""

from ampelopsis.db.frontier import Delivery
from ampelopsis.store.bodies import Dictionary

JOB_PAGES = 100
JOB_BYTES = 2_000_000


class Outbox:
    """Gathers a delivery, and groups its bodies into parse jobs."""

    def __init__(self) -> None:
        self.delivery = Delivery()
        self.bytes = 0
        self.makes_jobs = True
        self._job = self._job_pages = self._job_bytes = 0

    def job_for(self, size: int) -> int | None:
        if self._job_pages >= JOB_PAGES or self._job_bytes >= JOB_BYTES:
            self._job, self._job_pages, self._job_bytes = self._job + 1, 0, 0
        self._job_pages += 1
        self._job_bytes += size
        self.bytes += size
        return self._job if self.makes_jobs else None

    def add_dictionary(self, host_id: int, dictionary: Dictionary) -> None:
        self.delivery.dictionaries.append((dictionary.id, host_id, dictionary.data))

    def take(self, now: float) -> Delivery:
        """Until now, each result's `age` held the time at which its request started."""
        delivery, self.delivery = self.delivery, Delivery()
        self.bytes = self._job = self._job_pages = self._job_bytes = 0
        delivery.results = [r if r.age is None else r._replace(age=now - r.age) for r in delivery.results]
        return delivery
