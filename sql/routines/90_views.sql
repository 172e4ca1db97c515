-- The interface. A view may gain columns at its end, and never loses one.
-- The comments are what \d+ shows in psql, and doc/views.md is made from them.

-- Header fields by their names in lower case; the values of a repeated one are joined by ", ".
create or replace function amp_headers(head text) returns jsonb language sql immutable strict parallel safe
return (select coalesce(jsonb_object_agg(name, value), '{}')
        from (select lower(m[1]) as name, string_agg(btrim(m[2], E' \t'), ', ' order by n) as value
              from regexp_matches(head, '\n([^:\s]+)[ \t]*:([^\r\n]*)', 'g') with ordinality f (m, n) group by 1) fields);

-- Where a URL's redirects end: no row if they lead in a circle.
create or replace function amp_destination(integer, bigint) returns setof amp_url language sql stable rows 1
begin atomic
    with recursive hop (u, n) as (
        select u, 0 from amp_url u where u.host_id = $1 and u.id = $2
        union all
        select t, n + 1 from hop join amp_url t on t.host_id = (u).redirect_host and t.id = (u).redirect_id where n < 50
    )
    select (u).* from hop where (u).redirect_id is null;
end;

-- Follows rel=canonical, and redirects after it, for as long as that leads to a stored page.
-- Pages that name each other in a circle get the least of their URLs.
create or replace function amp_follow_canonical(start text, declared text) returns text language sql stable
begin atomic
    with recursive step (path, next) as (
        values (array[start], declared)
        union all
        select s.path || t.url, d.canonical
        from step s join amp_url u on u.url = s.next cross join amp_destination(u.host_id, u.id) t
        left join amp_document d on d.host_id = t.host_id and d.url_id = t.id and d.attempt = t.version
        where t.version is not null and cardinality(s.path) < 20
          and array_position(s.path, s.path[cardinality(s.path)]) = cardinality(s.path)
    )
    select (select min(url) from unnest(path[array_position(path, path[cardinality(path)]):]) url)
    from step order by cardinality(path) desc limit 1;
end;

create or replace function amp_canonical(url text, declared text) returns text language sql stable
return case when declared <> url then amp_follow_canonical(url, declared) else url end;

create or replace view urls as
select u.url, h.name as host, u.state, u.reason, u.status::integer, u.depth, u.priority,
       (select s.url from amp_url s where s.host_id = u.found_on_host and s.id = u.found_on_id) as found_on,
       u.in_sitemap,
       (select t.url from amp_url t where t.host_id = u.redirect_host and t.id = u.redirect_id) as redirect_to,
       case when u.redirect_id is null then u.url else (select url from amp_destination(u.host_id, u.id)) end as final_url,
       case when u.redirect_id is null then u.status
            else (select status from amp_destination(u.host_id, u.id)) end::integer as final_status,
       u.attempts, u.fetched_at, u.meta, u.detail, u.seed as is_seed, u.parser, u.due_at as not_before, u.deadline,
       case when u.post is null then 'GET' else 'POST' end as method, substr(u.post, strpos(u.post, E'\n') + 1) as request_body
from amp_url u join amp_host h on h.id = u.host_id;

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
comment on column urls.method is 'GET, or POST for a URL that ends in #post-HASH.';
comment on column urls.request_body is 'What a POST sends.';

create or replace view pages as
select u.url, h.name as host, f.status::integer, f.content_type, f.size, encode(f.content_hash, 'hex') as content_hash,
       amp_headers(f.head) as headers, u.depth, f.fetched_at, d.title, d.description, d.lang, d.text, d.noindex,
       d.canonical as declared_canonical, amp_canonical(u.url, d.canonical) as canonical_url,
       r.rank, r.click_depth, r.paydirt_distance, u.role = 'asset' as is_asset, f.rendered is true as rendered
from amp_url u
join amp_host h on h.id = u.host_id
join amp_fetch f on f.host_id = u.host_id and f.url_id = u.id and f.attempt = u.version
left join amp_document d on d.host_id = u.host_id and d.url_id = u.id and d.attempt = u.version
left join amp_rank r on r.host_id = u.host_id and r.url_id = u.id;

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
comment on column pages.text is 'Readable text, a line for each block. Preformatted text keeps its lines.';
comment on column pages.noindex is 'Whether a meta tag or X-Robots-Tag says noindex.';
comment on column pages.declared_canonical is 'Its rel=canonical URL.';
comment on column pages.canonical_url is 'The stored page at the end of its rel=canonical links and their redirects; else itself.';
comment on column pages.rank is 'Its PageRank as of the last rank command. All of them sum to 1.';
comment on column pages.click_depth is 'The fewest links from a seed, as of rank; null if none lead to it.';
comment on column pages.paydirt_distance is 'The fewest links to a page that matches paydirt_rx, as of rank.';
comment on column pages.is_asset is 'Whether it is stored only because a page needs it to display.';
comment on column pages.rendered is 'Whether the body is the DOM that a browser made of it.';

-- The last condition says nothing new. It lets a query that starts from the target use the GIN index.
create or replace view amp_edges as
select s.url as source_url, t.url as target_url, coalesce(e.anchor, '') as anchor, e.kind,
       t.host_id, t.id, t.state, t.status, t.reason, t.redirect_id
from amp_link l
join amp_url s on s.host_id = l.host_id and s.id = l.url_id
cross join unnest(l.target_hosts, l.target_ids, string_to_array(l.kinds, null), string_to_array(l.anchors, E'\n'))
           e (host_id, id, kind, anchor)
join amp_url t on t.host_id = e.host_id and t.id = e.id and l.target_ids @> array[t.id];

create or replace view links as
select source_url, target_url, anchor,
       case lower(kind collate "C") when 'l' then 'link' when 'f' then 'frame' when 'r' then 'refresh'
            when 'c' then 'canonical' when 'a' then 'asset' when 'p' then 'parser' end as kind,
       ascii(kind) < ascii('a') as nofollow
from amp_edges;

comment on view links is 'Every distinct target and kind of link on a current page.';
comment on column links.source_url is 'The page that holds the link.';
comment on column links.target_url is 'Where it points.';
comment on column links.anchor is 'The first text that the page gives this link; empty if none.';
comment on column links.kind is 'link, frame, refresh, canonical, asset, or parser for one that your parser made.';
comment on column links.nofollow is 'Whether the page marks every such link nofollow.';

-- Cloudflare puts these in a page for its scripts to rewrite, or for robots to fall into. No reader follows them.
create or replace function amp_is_for_scripts(url text) returns boolean language sql immutable
return url like '%/cdn-cgi/l/%' or url like '%/cdn-cgi/content?%';

create or replace function amp_is_given_up(detail text) returns boolean language sql immutable
return starts_with(detail, 'the host was given up') is true;

-- Whether a URL failed because its site turns robots away, throttles or wants a login. That says nothing of a link to it.
create or replace function amp_turns_away(integer, bigint) returns boolean language sql stable
return (select u.reason in ('blocked', 'robots_unavailable', 'logged_out')
               or amp_is_given_up(u.detail) and u.reason not in ('dns', 'connect', 'tls')
               or u.reason = 'http_error' and (u.status in (401, 402, 403, 406, 407, 429, 451, 999) or u.status = 503 and exists (
                   select from amp_fetch f
                   where f.host_id = $1 and f.url_id = $2 and f.attempt = u.attempts and f.head ~* '\nretry-after:'))
        from amp_url_at($1, $2) u) is true;

create or replace view broken_links as
select e.source_url, e.target_url, e.anchor, broken.status::integer, broken.reason
from amp_edges e, lateral (
    select e.status, e.reason where e.state = 'failed' and not amp_turns_away(e.host_id, e.id)
    union all
    select d.status, d.reason from amp_destination(e.host_id, e.id) d
    where e.state = 'fetched' and e.redirect_id is not null and d.state = 'failed' and not amp_turns_away(d.host_id, d.id)
) broken
where (e.reason is not null and e.state = 'failed' or e.redirect_id is not null) and not amp_is_for_scripts(e.target_url);

comment on view broken_links is 'Every link whose target failed, through redirects too, unless that was a refusal of robots, a throttle or a login.';
comment on column broken_links.source_url is 'The page that holds the link.';
comment on column broken_links.target_url is 'Where it points.';
comment on column broken_links.anchor is 'Its text.';
comment on column broken_links.status is 'The HTTP status at the end of the redirects, if there was one.';
comment on column broken_links.reason is 'Why that URL failed.';

create or replace view fetches as
select u.url, f.fetched_at, f.status::integer, f.reason, f.duration_ms, f.size,
       encode(f.content_hash, 'hex') as content_hash, h.name as host, f.attempt, f.detail, amp_headers(f.head) as headers
from amp_fetch f
join amp_url u on u.host_id = f.host_id and u.id = f.url_id
join amp_host h on h.id = u.host_id;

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

create or replace view hosts as
select h.name as host, h.paused, h.queued, h.fetched, h.failed, amp_delay((select rules from amp_crawl), h) as delay,
       case when h.queued > 0 then greatest(h.next_fetch_at, h.work_at) else h.next_fetch_at end as next_fetch_at,
       h.pages, h.gave_up_detail as given_up, h.instance
from amp_host h where h.scope <> 'none';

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

create or replace view item_history as
select u.url, i.extractor, i.data, f.fetched_at,
       (select max(c.fetched_at) from amp_fetch c
        where c.host_id = i.host_id and c.url_id = i.url_id and c.attempt >= i.attempt and c.version = i.attempt
          and c.reason is null) as checked_at,
       h.name as host, i.position, u.version is not distinct from i.attempt as is_current
from amp_item i
join amp_url u on u.host_id = i.host_id and u.id = i.url_id
join amp_host h on h.id = u.host_id
join amp_fetch f on f.host_id = i.host_id and f.url_id = i.url_id and f.attempt = i.attempt;

comment on view item_history is 'Every record extracted from any stored version of a page.';
comment on column item_history.url is 'The page.';
comment on column item_history.extractor is 'As in items.';
comment on column item_history.data is 'The record.';
comment on column item_history.fetched_at is 'When this version of the page was first fetched.';
comment on column item_history.checked_at is 'When a fetch last confirmed this version.';
comment on column item_history.host is 'The host of the page.';
comment on column item_history.position is 'As in items.';
comment on column item_history.is_current is 'Whether it is in items.';

create or replace view items as
select url, extractor, data, fetched_at, checked_at, host, position from item_history where is_current;

comment on view items is 'Every record extracted from a current page.';
comment on column items.url is 'The page.';
comment on column items.extractor is 'The name of the [extract:NAME] section, or of the function that yielded it.';
comment on column items.data is 'The record.';
comment on column items.fetched_at is 'When this version of the page was first fetched.';
comment on column items.checked_at is 'When a fetch last confirmed this version.';
comment on column items.host is 'The host of the page.';
comment on column items.position is 'Its place among the records of its page and extractor, from 1.';

create or replace view changes as
select u.url, case when f.gone then 'gone' else d.change end as change, f.fetched_at as changed_at, h.name as host
from amp_fetch f
join amp_url u on u.host_id = f.host_id and u.id = f.url_id
join amp_host h on h.id = u.host_id
left join amp_document d on d.host_id = f.host_id and d.url_id = f.url_id and d.attempt = f.attempt
where f.gone or d.change is not null;

comment on view changes is 'Every time that a page appeared, went, or changed in its title, text or items.';
comment on column changes.url is 'The page.';
comment on column changes.change is 'new, changed or gone.';
comment on column changes.changed_at is 'When the fetch that showed it started.';
comment on column changes.host is 'Its host.';

create or replace view parameters as
select h.name as host, p.name, p.same, p.different,
       case when amp_rule(c.rules, h.name, h.seed_name, 'keep_params')::jsonb ? p.name then false
            when amp_rule(c.rules, h.name, h.seed_name, 'ignore_params')::jsonb ? p.name then true
            else p.ignored and coalesce(amp_rule(c.rules, h.name, h.seed_name, 'learn_params')::boolean, true) end as ignored,
       p.example[1] as example_url, p.example[2] as other_url
from amp_parameter p join amp_host h on h.id = p.host_id, amp_crawl c;

comment on view parameters is 'Every query parameter on which the crawl has evidence.';
comment on column parameters.host is 'The host.';
comment on column parameters.name is 'The parameter.';
comment on column parameters.same is 'Pairs of URLs that differ in it alone, and gave the same page.';
comment on column parameters.different is 'Such pairs that gave different pages.';
comment on column parameters.ignored is 'Whether it is dropped from URLs before they are fetched.';
comment on column parameters.example_url is 'One URL of a pair: of a different one, if there is any.';
comment on column parameters.other_url is 'The other.';

create or replace view inbox as
select url, added_at, problem from amp_inbox;

comment on view inbox is 'What enqueue() was given and no worker has admitted.';
comment on column inbox.url is 'The text as it was given.';
comment on column inbox.added_at is 'When.';
comment on column inbox.problem is 'Why it cannot be a seed; null while it waits for a worker.';

create or replace view workers as
select w.name, w.stage, w.instance, w.started_at, w.expires_at - w.lease as seen_at,
       (select count(*) from amp_host where worker_id = w.id) as hosts,
       cardinality(w.claimed_urls)
       + (select coalesce(sum(cardinality(url_ids)), 0) from amp_job where id = any (w.claimed_jobs)) as claimed
from amp_worker w where amp_is_alive(w);

comment on view workers is 'Every live worker, on any machine.';
comment on column workers.name is 'Its machine and process id.';
comment on column workers.stage is 'download, drive or parse.';
comment on column workers.instance is 'Its setting instance.';
comment on column workers.started_at is 'When it last connected.';
comment on column workers.seen_at is 'When it last renewed its lease.';
comment on column workers.hosts is 'How many hosts it has leased.';
comment on column workers.claimed is 'How many URLs it has claimed, to fetch or to parse.';
