-- name: graph_nodes
-- The next URLs that are pages, or stand for the page at the end of their redirects.
select u.id, u.host_id, coalesce(d.id, u.id) as page_id, u.seed, u.url from amp_url u
left join lateral (select * from amp_destination(u.host_id, u.id) where u.redirect_id is not null and u.version is null) d on true
where (u.host_id, u.id) > ($host_id, $url_id)
  and coalesce(d.version, u.version) is not null and coalesce(d.role, u.role) <> 'asset'
order by u.host_id, u.id limit 50000;

-- name: graph_links
-- The next rows of links as three packed lists: sources, each one's kinds, and targets.
select max(array[host_id, url_id, part]) as last_key, string_agg(int8send(url_id), '') as sources,
       string_agg(int4send(length(kinds)), '') as counts, string_agg(kinds, '') as kinds,
       string_agg(substr(array_send(target_ids), 21), '') as targets
from (select * from amp_link where (host_id, url_id, part) > ($host_id, $url_id, $part) order by host_id, url_id, part limit 20000) l;

-- name: lock_ranks
lock amp_rank in share row exclusive mode;

-- name: clear_ranks
delete from amp_rank;

-- name: add_ranks
insert into amp_rank (host_id, url_id, rank, click_depth, paydirt_distance)
select host_id, id, rank, nullif(depth, -1), nullif(distance, -1)
from unnest($host_ids::integer[], $url_ids::bigint[], $ranks::float8[], $depths::integer[], $distances::integer[]) r (host_id, id, rank, depth, distance);

-- name: best_ranked
select u.url, r.rank, r.click_depth, r.paydirt_distance
from (select * from amp_rank where not $by_paydirt or paydirt_distance > 0
      order by case when $by_paydirt then paydirt_distance end, rank desc, url_id limit $max_rows) r, amp_url_at(r.host_id, r.url_id) u
order by case when $by_paydirt then paydirt_distance end, rank desc, url_id;

-- name: all_robots
select r.scheme, h.name, r.body from amp_robots r join amp_host h on h.id = r.host_id where r.body is not null;

-- name: simulated_urls
select host_id, id, url, seed and found_on_id is null or seed and hops = 0, priority, case when attempts > 0 then redirect_id end,
       version is not null, attempts > 0, reason is not distinct from 'trap', in_sitemap
from amp_url where (host_id, id) > ($host_id, $url_id) and role <> 'sitemap' order by host_id, id limit 50000;

-- name: simulated_links
select host_id, url_id, part, target_ids, kinds from amp_link where (host_id, url_id, part) > ($host_id, $url_id, $part)
order by host_id, url_id, part limit 20000;
