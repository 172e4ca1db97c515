-- name: status
select queued, fetched, failed, skipped, pages, unparsed, body_bytes, stored_bytes, amp_outlook() as outlook,
       (select count(*) from amp_worker w where stage = 'download' and amp_is_alive(w)) as downloaders,
       (select count(*) from amp_worker w where stage = 'parse' and amp_is_alive(w)) as parsers,
       (select count(*) from amp_worker w where stage = 'drive' and amp_is_alive(w)) as drivers
from amp_totals t;

-- name: waiting_for_browser
select exists (select from amp_host where needs_browser and work_at is not null and not paused)
       and not exists (select from amp_worker w where amp_is_alive(w) and stage = 'drive');

-- name: absent_instances
select instance, sum(queued)::bigint from amp_host h
where instance is not null and work_at is not null and not paused
  and not exists (select from amp_worker w where w.instance = h.instance and stage <> 'parse' and amp_is_alive(w))
group by 1 order by 1;

-- name: workers
select name, stage, instance, hosts::text, claimed::text from workers order by stage, name;

-- name: reasons
-- It names the reasons, so that the plan uses their index whatever the statistics say.
select u.* from unnest($1::text[]) r (name),
     lateral (select state, reason, count(*) from amp_url where reason = r.name group by 1, 2) u
order by 1, 3 desc, 2;

-- name: waiting
select coalesce(sum(queued) filter (where paused), 0)::bigint,
       min(greatest(work_at, next_fetch_at)) filter (where not paused)
from amp_host where queued > 0;

-- name: page_ages
select extract(epoch from now() - min(fetched_at))::float8, extract(epoch from now() - max(fetched_at))::float8
from amp_url where version is not null;

-- name: barren_seeds
-- For each named host that gave no page, nor did those that it brought in: how one of its seeds ended.
with barren as (
    select seed_name from amp_host where seed_name is not null group by 1 having sum(pages) = 0 and sum(queued) = 0
)
select h.name as host, u.url, coalesce(d.url, u.url) as final_url,
       coalesce(d.reason, u.reason) as reason, coalesce(d.detail, u.detail) as detail
from barren join amp_host h on h.name = barren.seed_name
cross join lateral (select * from amp_url where host_id = h.id and seed order by id limit 1) u
left join amp_destination(u.host_id, u.id) d on true
order by h.name;

-- name: hosts_given_up
select name, gave_up_detail from amp_host where gave_up_at is not null order by name;

-- name: pages
-- The pages after a key, so that streaming them holds no transaction open.
select u.host_id, u.id, u.url, h.name, f.status::integer, f.content_type, amp_headers(f.head), u.depth, f.fetched_at,
       d.title, d.description, d.lang, d.text, u.meta, b.dictionary_id, b.frame
from (select * from amp_url where (host_id, id) > ($1, $2) and version is not null order by host_id, id limit $3) u
cross join amp_host_at(u.host_id) h
cross join lateral (select * from amp_fetch where host_id = u.host_id and url_id = u.id and attempt = u.version offset 0) f
cross join lateral (select * from amp_body where hash = f.content_hash offset 0) b
left join lateral (select * from amp_document where host_id = u.host_id and url_id = u.id and attempt = u.version offset 0) d on true
order by u.host_id, u.id;

-- name: stored_response
-- The current page at the end of a URL's redirects, or a sitemap's latest body.
select d.url, f.head, b.dictionary_id, b.frame, f.status, f.content_type, f.fetched_at, d.depth, d.role, d.parser, d.meta
from amp_url u cross join amp_destination(u.host_id, u.id) d
join amp_fetch f on f.host_id = d.host_id and f.url_id = d.id
     and f.attempt = case when d.role = 'sitemap' then d.attempts else d.version end
join amp_body b on b.hash = f.content_hash
where u.url = $1;

-- name: dictionary
select data from amp_dictionary where id = $1;

-- name: likely_url
-- An https URL or its http twin: the one that the crawl knows, or else whose scheme its host has answered on.
select url from (values ($1::text, 1), ('http' || substr($1, 6), 2)) v (url, place)
order by exists (select from amp_url u where u.url = v.url) desc,
         exists (select from amp_robots r join amp_host h on h.id = r.host_id
                 where h.name = $2 and r.scheme = split_part(v.url, ':', 1) and r.body is not null) desc, place
limit 1;

-- name: url_facts
select v.*, u.role, u.hops, u.due_at, u.version is not null as is_page,
       exists (select from amp_worker where u.id = any (claimed_urls)) as claimed
from urls v join amp_url u on u.url = v.url where v.url = $1;

-- name: host_facts
select h.seed_name, h.paused, h.next_fetch_at, amp_in_scope(h.scope, h.id, 'page', $2) as in_scope, h.scope,
       (select body from amp_robots where host_id = h.id and scheme = split_part($2, ':', 1)) as robots
from amp_host h where h.name = $1;

-- name: trail
-- From a seed down to the URL. A long trail keeps only its last $2 steps.
with recursive step (u, n) as (
    select u, 0 from amp_url u where url = $1
    union all
    select s, n + 1 from step, amp_url_at((u).found_on_host, (u).found_on_id) s where n < $2 and (s.id <> (u).id)
)
select (u).url, case when (u).found_on_id is null then case when (u).seed then 'seed' else 'robots.txt' end
                     else (select case when s.redirect_id = (u).id then 'redirect'
                                       when s.role = 'sitemap' then 'sitemap' else 'link' end
                           from amp_url_at((u).found_on_host, (u).found_on_id) s) end
from step order by n desc;

-- name: attempts
select fetched_at, status, reason, detail, duration_ms, size from fetches where url = $1 order by attempt;
