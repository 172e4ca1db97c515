-- What \d+ shows in psql. The tests check doc/views.md against these.

comment on view urls is 'Every URL ever seen, refused ones too.';
comment on column urls.url is 'The URL, normalised as a browser would, without its fragment.';
comment on column urls.host is 'Its host name, with the port where that is not the default.';
comment on column urls.state is 'queued, fetched, failed or skipped.';
comment on column urls.reason is 'Why it failed, was skipped, or was not wholly parsed.';
comment on column urls.status is 'The HTTP status of its last attempt.';
comment on column urls.depth is 'Links from a seed, which is 0. A redirect adds none.';
comment on column urls.priority is 'Higher is fetched first on its host.';
comment on column urls.found_on is 'The page, redirect or sitemap that led to it.';
comment on column urls.in_sitemap is 'Whether a sitemap has ever listed it.';
comment on column urls.redirect_to is 'Where it redirects.';
comment on column urls.final_url is 'Where its redirects end; itself if it has none; null in a loop.';
comment on column urls.final_status is 'The HTTP status of final_url.';
comment on column urls.attempts is 'How many requests for it were recorded.';
comment on column urls.fetched_at is 'When the last of them started.';
comment on column urls.meta is 'Data that travels with the URL.';
comment on column urls.detail is 'The particulars of reason, or of the last failed attempt, in words.';
comment on column urls.is_seed is 'Whether it is a seed, or where a seed redirected.';
comment on column urls.parser is 'The function of your parser that reads it, if not the main one.';
comment on column urls.not_before is 'For a queued URL, when its wait ends.';
comment on column urls.deadline is 'For a queued URL, when it is skipped as expired.';

comment on view pages is 'Every URL with a stored 2xx body.';
comment on column pages.url is 'The URL of the page.';
comment on column pages.host is 'Its host.';
comment on column pages.status is 'The HTTP status that came with the body.';
comment on column pages.content_type is 'The media type in lower case, without parameters; sniffed if the server named none.';
comment on column pages.size is 'Bytes in the body, decoded.';
comment on column pages.content_hash is 'SHA-256 of the body, in hex.';
comment on column pages.headers is 'Response headers by lower-case name.';
comment on column pages.depth is 'Links from a seed, which is 0.';
comment on column pages.fetched_at is 'When this body was requested.';
comment on column pages.title is 'The title.';
comment on column pages.description is 'The meta description.';
comment on column pages.lang is 'The language that it declares.';
comment on column pages.text is 'Readable text, a line for each block.';
comment on column pages.noindex is 'Whether a meta tag or X-Robots-Tag says noindex.';
comment on column pages.declared_canonical is 'Its rel=canonical URL.';
comment on column pages.canonical_url is 'The stored page at the end of its rel=canonical links and their redirects; else itself.';
comment on column pages.rank is 'Its PageRank as of the last rank command. All of them sum to 1.';
comment on column pages.click_depth is 'The fewest links from a seed, as of rank; null if none lead to it.';
comment on column pages.paydirt_distance is 'The fewest links to a page that matches paydirt_rx, as of rank.';
comment on column pages.is_asset is 'Whether it is stored only because a page needs it to display.';
comment on column pages.rendered is 'Whether the body is the DOM that a browser made of it.';

comment on view links is 'Every distinct target and kind of link on a current page.';
comment on column links.source_url is 'The page that holds the link.';
comment on column links.target_url is 'Where it points.';
comment on column links.anchor is 'The first text that the page gives this link; empty if none.';
comment on column links.kind is 'link, frame, refresh, canonical, asset, or parser for one that your parser made.';
comment on column links.nofollow is 'Whether the page marks every such link nofollow.';

comment on view broken_links is 'Every link whose target failed, through redirects too.';
comment on column broken_links.source_url is 'The page that holds the link.';
comment on column broken_links.target_url is 'Where it points.';
comment on column broken_links.anchor is 'Its text.';
comment on column broken_links.status is 'The HTTP status at the end of the redirects, if there was one.';
comment on column broken_links.reason is 'Why that URL failed.';

comment on view fetches is 'Every attempt to fetch a URL.';
comment on column fetches.url is 'The URL.';
comment on column fetches.fetched_at is 'When the request started.';
comment on column fetches.status is 'The HTTP status, if one came.';
comment on column fetches.reason is 'What went wrong, if anything did.';
comment on column fetches.duration_ms is 'Milliseconds from start to end.';
comment on column fetches.size is 'Bytes in the body that was stored, else bytes received.';
comment on column fetches.content_hash is 'SHA-256 of the body, if it was stored.';
comment on column fetches.host is 'The host of the URL.';
comment on column fetches.attempt is 'Its number among the attempts on this URL, from 1.';
comment on column fetches.detail is 'The particulars of reason, in words.';
comment on column fetches.headers is 'Response headers by lower-case name.';

comment on view hosts is 'Every whitelisted host.';
comment on column hosts.host is 'Its name, with the port where that is not the default.';
comment on column hosts.paused is 'Whether it is paused.';
comment on column hosts.queued is 'Its URLs in the state queued.';
comment on column hosts.fetched is 'Its URLs in the state fetched.';
comment on column hosts.failed is 'Its URLs in the state failed.';
comment on column hosts.delay is 'Seconds between requests: the longest of delay, Crawl-delay and back-off.';
comment on column hosts.next_fetch_at is 'The earliest time of its next request.';
comment on column hosts.pages is 'Its rows in pages.';
comment on column hosts.given_up is 'Why the crawl gave it up, if it did.';
comment on column hosts.instance is 'The only machine that may fetch it, if it is pinned.';

comment on view workers is 'Every live worker, on any machine.';
comment on column workers.name is 'Its machine and process id.';
comment on column workers.stage is 'download, drive or parse.';
comment on column workers.instance is 'Its setting instance.';
comment on column workers.started_at is 'When it last connected.';
comment on column workers.seen_at is 'When it last renewed its lease.';
comment on column workers.hosts is 'How many hosts it has leased.';
comment on column workers.claimed is 'How many URLs it has claimed, to fetch or to parse.';

comment on view items is 'Every record extracted from a current page.';
comment on column items.url is 'The page.';
comment on column items.extractor is 'The name of the [extract:NAME] section, or of the function that yielded it.';
comment on column items.data is 'The record.';
comment on column items.fetched_at is 'When this version of the page was first fetched.';
comment on column items.checked_at is 'When a fetch last confirmed this version.';
comment on column items.host is 'The host of the page.';
comment on column items.position is 'Its place among the records of its page and extractor, from 1.';

comment on view item_history is 'Every record extracted from any stored version of a page.';
comment on column item_history.url is 'The page.';
comment on column item_history.extractor is 'As in items.';
comment on column item_history.data is 'The record.';
comment on column item_history.fetched_at is 'When this version of the page was first fetched.';
comment on column item_history.checked_at is 'When a fetch last confirmed this version.';
comment on column item_history.host is 'The host of the page.';
comment on column item_history.position is 'As in items.';
comment on column item_history.is_current is 'Whether it is in items.';

comment on view changes is 'Every time that a page appeared, went, or changed in its title, text or items.';
comment on column changes.url is 'The page.';
comment on column changes.change is 'new, changed or gone.';
comment on column changes.changed_at is 'When the fetch that showed it started.';
comment on column changes.host is 'Its host.';

comment on view parameters is 'Every query parameter on which the crawl has evidence.';
comment on column parameters.host is 'The host.';
comment on column parameters.name is 'The parameter.';
comment on column parameters.same is 'Pairs of URLs that differ in it alone, and gave the same page.';
comment on column parameters.different is 'Such pairs that gave different pages.';
comment on column parameters.ignored is 'Whether it is dropped from URLs before they are fetched.';
comment on column parameters.example_url is 'One URL of a pair: of a different one, if there is any.';
comment on column parameters.other_url is 'The other.';

comment on view inbox is 'What enqueue() was given and no worker has admitted.';
comment on column inbox.url is 'The text as it was given.';
comment on column inbox.added_at is 'When.';
comment on column inbox.problem is 'Why it cannot be a seed; null while it waits for a worker.';

comment on view duplicates is 'Every page that repeats another. It compares all pages each time that it is read.';
comment on column duplicates.url is 'The copy.';
comment on column duplicates.original_url is 'The page that it names as canonical, or else the one nearer to a seed.';
comment on column duplicates.kind is 'The first that fits of exact (the same bytes), canonical, and near (nearly the same text).';
