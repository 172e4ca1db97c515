-- name: console_session
-- Statistics lag far behind a growing crawl, so only index probes in nested loops are left to choose from.
select set_config(name, value, false)
from (values ('enable_seqscan', 'off'), ('enable_hashjoin', 'off'), ('enable_mergejoin', 'off'),
             ('max_parallel_workers_per_gather', '0'), ('default_transaction_read_only', 'on'),
             ('statement_timeout', '20s')) v (name, value);

-- name: console_counters
select fetched + failed as done, queued, unparsed from amp_totals;

-- name: console_paused
select paused from amp_crawl where one;

-- name: console_workers
select stage, name, started_at, cardinality(claimed_urls) as urls, cardinality(claimed_jobs) as batches,
       expires_at < now() as silent
from amp_worker w where id > 0 and amp_is_alive(w) order by id limit $limit;

-- name: console_latest
-- A sample of the latest attempts: the count of each outcome, and the last few.
with f as materialized (select host_id, url_id, fetched_at, status, reason, duration_ms from amp_latest_fetches($sample))
select (select coalesce(json_agg(c order by c.number desc, c.status), '[]')
        from (select status, case when status is null then reason end as reason, count(*) as number from f group by 1, 2) c) as outcomes,
       (select coalesce(json_agg(json_build_object('url', u.url, 'status', l.status, 'reason', l.reason, 'ms', l.duration_ms)
                                 order by l.fetched_at desc), '[]')
        from (select * from f order by fetched_at desc limit $limit) l, amp_url_at(l.host_id, l.url_id) u) as latest;

-- name: console_host
select id from amp_host where name = $name;

-- name: console_reasons
-- How many URLs on a range of hosts have each reason, counting no further than $cap.
select r.name as reason, c.number from unnest($reasons::text[]) r (name), lateral (
    select count(*) as number
    from (select from amp_url where reason = r.name and host_id between $first_host and $last_host order by host_id limit $cap) u) c
where c.number > 0;

-- name: console_problems
select u.url, u.state, u.reason, u.status, u.detail,
       (select coalesce(json_agg(r), '[]') from amp_referrers(u.host_id, u.id, $referrers) r) as referrers,
       -- The page that it was found on may have lost the link since. One that has not is among the referrers.
       (select url from amp_url_at(u.found_on_host, u.found_on_id) s where s.role = 'sitemap' or s.redirect_id = u.id) as found_on
from (select u.* from unnest($reasons::text[]) r (name),
           lateral (select * from amp_url where reason = r.name and host_id between $first_host and $last_host
                    order by host_id limit $offset::integer + $limit::integer) u
      offset $offset limit $limit) u;

-- name: console_search
-- As search(), but it ranks only the first $cap matches and never indexes.
-- The GIN index lists every match before it gives one, so for a word on most pages the first pages are read instead.
with asked as materialized (
    select language, query from amp_language_used, websearch_to_tsquery(language::regconfig, $words) query where numnode(query) > 0
), early as materialized (
    select s.*, q.query from (select * from amp_search order by host_id, url_id limit 10 * $cap::integer) s, asked q
    where $under::text is null and s.language = q.language and s.words @@ q.query
      and (select count(*) >= 10 from (select * from amp_search order by host_id, url_id limit 100) s, asked q
           where s.language = q.language and s.words @@ q.query)
    limit $cap
), whole as materialized (
    select host_id, url_id, language, query, ts_rank(words, query, 1) + ts_rank_cd(words, query, 1 | 32) as score
    from (select * from early where (select count(*) from early) = $cap
          union all
          select s.*, q.query
          from asked q, lateral (select * from amp_search s where s.words @@ q.query and s.language = q.language offset 0) s
          where (select count(*) from early) < $cap
            and ($under::text is null or amp_is_under((select u.url from amp_url_at(s.host_id, s.url_id) u), $under))
          limit $cap) found
), match as materialized (
    select * from whole
    union all select host_id, url_id, null, null, 0 from amp_match_within_words($words, ($cap - (select count(*) from whole))::integer, $under)
), hit as (
    select m.*, m.score * (1 + 0.11 * ln(1 + coalesce(r.rank * (select pages from amp_totals), 1))) as weighted
    from match m left join amp_rank r on r.host_id = m.host_id and r.url_id = m.url_id
    order by weighted desc, m.url_id offset $offset limit $limit
)
select u.url, d.title, (select count(*) from match) as matches, h.link,
       coalesce(ts_headline(hit.language::regconfig, translate(left(coalesce(d.text, d.description, ''), 50000), E'\n\x02\x03', ' '), hit.query,
                   E'StartSel=\x02, StopSel=\x03, MaxFragments=2, MaxWords=22, MinWords=10, FragmentDelimiter=" … "'), h.snippet) as snippet
from hit, amp_url_at(hit.host_id, hit.url_id) u, amp_hit(hit.host_id, hit.url_id, $words, E'\x02\x03') h,
     lateral (select * from amp_document where host_id = u.host_id and url_id = u.id and attempt = u.version offset 0) d
order by hit.weighted desc, u.id;

-- name: console_fetch_again
select amp_fetch_again($url);

-- name: console_index_is_behind
select amp_index_mark() is distinct from indexed_as from amp_index_state;

-- name: console_columns
select v.name, obj_description(c.oid, 'pg_class') as description,
       array(select attname::text from pg_attribute where attrelid = c.oid and attnum > 0 order by attnum) as columns
from unnest($views::text[]) v (name) join pg_class c on c.oid = to_regclass(v.name) order by c.relname;
