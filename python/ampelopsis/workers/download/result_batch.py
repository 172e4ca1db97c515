"""From judged responses to the rows that a downloader's next exchange stores."""

import json
from hashlib import sha256

from ampelopsis.db.records.fetching import Body, FetchBatch, FetchResult, NewDictionary
from ampelopsis.db.records.offers import Offer
from ampelopsis.model import Claim, Link, Role
from ampelopsis.policy import options
from ampelopsis.policy.outcomes import Outcome, Response
from ampelopsis.store.bodies import Dictionary, Packer
from ampelopsis.web.http import is_text
from ampelopsis.web.urls import domain_of, host_of, post_fragment

JOB_PAGES = 100
JOB_BYTES = 2_000_000


class JobGrouper:
    """Groups bodies into parse jobs of a bounded size."""

    def __init__(self) -> None:
        self._job = self._pages = self._bytes = 0

    def job_for(self, size: int) -> int:
        if self._pages >= JOB_PAGES or self._bytes >= JOB_BYTES:
            self._job, self._pages, self._bytes = self._job + 1, 0, 0
        self._pages += 1
        self._bytes += size
        return self._job


class ResultBatch:
    """Gathers what all of a downloader's hosts have brought, and compresses the bodies."""

    def __init__(self) -> None:
        self.batch = FetchBatch()
        # Of the new bodies, uncompressed.
        self.bytes = 0
        self.packer = Packer(self._add_dictionary)
        self._jobs = JobGrouper()

    def _add_dictionary(self, host_id: int, dictionary: Dictionary) -> None:
        self.batch.dictionaries.append(NewDictionary(dictionary.id, host_id, dictionary.data))

    def add_response(
        self,
        host_id: int,
        claim: Claim,
        response: Response,
        outcome: Outcome,
        *,
        retry_in: float | None = None,
        redirect: int | None = None,
    ) -> FetchResult:
        """Records one attempt. A new body gets a parse job."""
        verdict, body = outcome.verdict, outcome.body
        content_hash = job = None
        unchanged = response.status == 304 and not verdict
        if body is not None:
            content_hash = sha256(body).digest()
            unchanged = claim.stored_copy is not None and claim.stored_copy["hash"] == content_hash.hex()
            if not unchanged:
                self.bytes += len(body)
                job = self._jobs.job_for(len(body))
                if content_hash not in self.batch.bodies:
                    packed = self.packer.pack(host_id, body, outcome.role != "sitemap" and is_text(outcome.media_type))
                    self.batch.bodies[content_hash] = Body(content_hash, len(body), *packed)
        result = FetchResult(
            host_id,
            claim.id,
            "queued" if retry_in is not None else verdict.state if verdict else "fetched",
            reason=verdict.reason if verdict else None,
            detail=verdict.detail if verdict else None,
            role=outcome.role,
            duration_ms=round((response.finished - response.started) * 1000),
            age=response.started,  # `take` makes it an age.
            status=response.status,
            size=len(response.raw if body is None else body),
            content_hash=content_hash,
            content_type=outcome.media_type,
            head=response.head,
            retry_in=retry_in,
            redirect=redirect,
            job=job,
            unchanged=unchanged,
            rendered=outcome.rendered,
        )
        self.batch.results.append(result)
        return result

    def add_deferred(self, host_id: int, claim: Claim, response: Response, why: str) -> None:
        """Records an attempt whose response is not used. The URL stays queued, and it costs no retry."""
        result = self.add_response(host_id, claim, response, Outcome(claim.role))
        self.batch.results[-1] = result._replace(state="queued", detail=why)

    def offer_redirect(
        self,
        host_id: int,
        claim: Claim,
        target: str,
        role: Role,
        link: Link | None = None,
        wait: float | None = None,
    ) -> int:
        """Offers a redirect's target, with the options of `link` or else the claim's, and returns its place."""
        host, offers = host_of(target), self.batch.offers
        post = claim.post if post_fragment(target) else None
        if link:
            given: str | None = options.to_jsonb(json.loads(options.of(link) or "{}") | {"modest": not link.refresh})
        else:
            given = options.encode(
                {"priority": claim.priority or None, "now": claim.urgent, "meta": claim.meta, "parser": claim.parser}
                | {"not_before": wait or None},
                post,
            )
        offer = Offer(
            target,
            offers.site(host),
            claim.depth,
            role="page" if post else role,
            found_on_host=host_id,
            found_on_id=None if claim.is_guessed_sitemap else claim.id,
            guessed=claim.is_guessed_sitemap,
            seed=claim.seed and domain_of(host) == domain_of(host_of(claim.url)),
            hops=claim.hops + 1,
            streak=claim.streak,
            mark=claim.mark,
            needed=claim.needed and (role == "asset" or claim.role == "page"),
            options=given,
        )
        return offers.add(offer)

    def take(self, now: float) -> FetchBatch:
        """Returns the batch, and starts the next."""
        batch, self.batch, self.bytes, self._jobs = self.batch, FetchBatch(), 0, JobGrouper()
        batch.results = [each if each.age is None else each._replace(age=now - each.age) for each in batch.results]
        return batch
