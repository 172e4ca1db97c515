-- name: console_front_page
select url from (select * from amp_url where host_id = $host_id order by id limit 20) u
order by role = 'page' desc, state = 'fetched' desc, id limit 1;

-- name: console_clicks
-- What each of these pages links to, but for assets and canonicals. It stops before the page that would pass $max_links,
-- unless that is the first.
with recursive page (n, links, host_ids, url_ids) as (
    values (0, 0, '{}'::integer[], '{}'::bigint[])
    union all
    select p.n + 1, p.links + cardinality(t.url_ids), t.host_ids, t.url_ids
    from page p, lateral (
        select coalesce(array_agg(e.host_id), '{}') as host_ids, coalesce(array_agg(e.id), '{}') as url_ids
        from (select * from amp_link where host_id = $host_id and url_id = ($url_ids::bigint[])[p.n + 1] order by part) l,
             unnest(l.target_hosts, l.target_ids, string_to_array(l.kinds, null)) e (host_id, id, kind)
        where e.kind not in ('a', 'A', 'c', 'C')) t
    where p.n < cardinality($url_ids::bigint[]) and (p.n = 0 or p.links + cardinality(t.url_ids) <= $max_links)
)
select host_ids, url_ids from page where n > 0 order by n;

-- name: console_destinations
-- Where the redirects of each URL end, if that is on the host. One whose redirects loop stands for itself.
select u.id as linked_id, coalesce(d.id, u.id) as id, coalesce(d.url, u.url) as url, coalesce(d.state, u.state) as state,
       coalesce(d.version, u.version) is not null as is_stored
from unnest($host_ids::integer[], $url_ids::bigint[]) k (host_id, id) cross join amp_url_at(k.host_id, k.id) u
left join lateral (select * from amp_destination(u.host_id, u.id) where u.redirect_id is not null offset 0) d on true
where coalesce(d.host_id, u.host_id) = $host_id;

-- name: console_titles
select u.id, (select left(title, 120) from amp_document where host_id = u.host_id and url_id = u.id and attempt = u.version)
from unnest($url_ids::bigint[]) k (id), amp_url_at($host_id, k.id) u;

-- name: console_earlier_referrer
-- The first page of its host that links to a URL, if the crawl met that page before the URL.
select source_id from amp_linking_pages($host_id, amp_aliases($url_id), 1) where source_host = $host_id and source_id < $url_id;
