-- The interface. A view may gain columns at its end, and never loses one.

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
       u.attempts, u.fetched_at, u.meta, u.detail, u.seed as is_seed, u.parser, u.due_at as not_before, u.deadline
from amp_url u join amp_host h on h.id = u.host_id;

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

create or replace view broken_links as
select e.source_url, e.target_url, e.anchor, broken.status::integer, broken.reason
from amp_edges e, lateral (
    select e.status, e.reason where e.state = 'failed'
    union all
    select d.status, d.reason from amp_destination(e.host_id, e.id) d
    where e.state = 'fetched' and e.redirect_id is not null and d.state = 'failed'
) broken
where e.reason is not null and e.state = 'failed' or e.redirect_id is not null;

create or replace view fetches as
select u.url, f.fetched_at, f.status::integer, f.reason, f.duration_ms, f.size,
       encode(f.content_hash, 'hex') as content_hash, h.name as host, f.attempt, f.detail, amp_headers(f.head) as headers
from amp_fetch f
join amp_url u on u.host_id = f.host_id and u.id = f.url_id
join amp_host h on h.id = u.host_id;

create or replace view hosts as
select h.name as host, h.paused, h.queued, h.fetched, h.failed, amp_delay((select rules from amp_crawl), h) as delay,
       case when h.queued > 0 then greatest(h.next_fetch_at, h.work_at) else h.next_fetch_at end as next_fetch_at,
       h.pages, h.gave_up_detail as given_up, h.instance
from amp_host h where h.scope <> 'none';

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

create or replace view items as
select url, extractor, data, fetched_at, checked_at, host, position from item_history where is_current;

create or replace view changes as
select u.url, case when f.gone then 'gone' else d.change end as change, f.fetched_at as changed_at, h.name as host
from amp_fetch f
join amp_url u on u.host_id = f.host_id and u.id = f.url_id
join amp_host h on h.id = u.host_id
left join amp_document d on d.host_id = f.host_id and d.url_id = f.url_id and d.attempt = f.attempt
where f.gone or d.change is not null;

create or replace view parameters as
select h.name as host, p.name, p.same, p.different,
       case when amp_rule(c.rules, h.name, h.seed_name, 'keep_params')::jsonb ? p.name then false
            when amp_rule(c.rules, h.name, h.seed_name, 'ignore_params')::jsonb ? p.name then true
            else p.ignored and coalesce(amp_rule(c.rules, h.name, h.seed_name, 'learn_params')::boolean, true) end as ignored,
       p.example[1] as example_url, p.example[2] as other_url
from amp_parameter p join amp_host h on h.id = p.host_id, amp_crawl c;

create or replace view inbox as
select url, added_at, problem from amp_inbox;

create or replace view workers as
select w.name, w.stage, w.instance, w.started_at, w.expires_at - w.lease as seen_at,
       (select count(*) from amp_host where worker_id = w.id) as hosts,
       cardinality(w.claimed_urls)
       + (select coalesce(sum(cardinality(url_ids)), 0) from amp_job where id = any (w.claimed_jobs)) as claimed
from amp_worker w where amp_is_alive(w);
