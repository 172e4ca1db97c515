-- name: index_marks
select case when has_table_privilege('amp_search', 'insert') and not current_setting('transaction_read_only')::boolean
            then amp_index_mark() else indexed_as end, indexed_as
from amp_index_state;

-- name: index_some
select * from amp_index($1, $2, $3);

-- name: index_done
select amp_index_done($1);

-- name: search
select * from search($1, $2);

-- name: graph_nodes
-- The next URLs that are pages, or stand for the page at the end of their redirects.
select u.id, u.host_id, coalesce(d.id, u.id), u.seed, u.url from amp_url u
left join lateral (select * from amp_destination(u.host_id, u.id) where u.redirect_id is not null and u.version is null) d on true
where (u.host_id, u.id) > ($1, $2)
  and coalesce(d.version, u.version) is not null and coalesce(d.role, u.role) <> 'asset'
order by u.host_id, u.id limit 50000;

-- name: graph_links
-- The next rows of links as three packed lists: sources, each one's kinds, and targets.
select max(array[host_id, url_id, part]), string_agg(int8send(url_id), ''), string_agg(int4send(length(kinds)), ''),
       string_agg(kinds, ''), string_agg(substr(array_send(target_ids), 21), '')
from (select * from amp_link where (host_id, url_id, part) > ($1, $2, $3) order by host_id, url_id, part limit 20000) l;

-- name: lock_ranks
lock amp_rank in share row exclusive mode;

-- name: clear_ranks
delete from amp_rank;

-- name: add_ranks
insert into amp_rank (host_id, url_id, rank, click_depth, paydirt_distance)
select host_id, id, rank, nullif(depth, -1), nullif(distance, -1)
from unnest($1::integer[], $2::bigint[], $3::float8[], $4::integer[], $5::integer[]) r (host_id, id, rank, depth, distance);

-- name: best_ranked
select u.url, r.rank, r.click_depth, r.paydirt_distance
from (select * from amp_rank where not $2 or paydirt_distance > 0
      order by case when $2 then paydirt_distance end, rank desc, url_id limit $1) r, amp_url_at(r.host_id, r.url_id) u
order by case when $2 then paydirt_distance end, rank desc, url_id;

-- name: extraction
-- For each extractor, its records on current pages and the fields that have a value in any.
with item as not materialized (
    select i.* from amp_item i join amp_url u on u.host_id = i.host_id and u.id = i.url_id and u.version = i.attempt
)
select extractor, count(*), array(
    select distinct key from item, jsonb_each(data)
    where item.extractor = each.extractor and item.extractor = any ($1) and value not in ('null', '[]'))
from item each group by extractor order by extractor;

-- name: parse_errors
select count(*), (select json_build_array(url, detail) from amp_url where reason = 'parse_error' limit 1)
from amp_url where reason = 'parse_error';

-- name: all_robots
select r.scheme, h.name, r.body from amp_robots r join amp_host h on h.id = r.host_id where r.body is not null;

-- name: simulated_urls
select host_id, id, url, seed and found_on_id is null or seed and hops = 0, priority, case when attempts > 0 then redirect_id end,
       version is not null, attempts > 0, reason is not distinct from 'trap', in_sitemap
from amp_url where (host_id, id) > ($1, $2) and role <> 'sitemap' order by host_id, id limit 50000;

-- name: simulated_links
select host_id, url_id, part, target_ids, kinds from amp_link where (host_id, url_id, part) > ($1, $2, $3)
order by host_id, url_id, part limit 20000;

-- name: version_list
-- A URL's versions and the times that it went, the oldest first; and whether each is still stored.
select f.attempt, f.fetched_at, case when f.gone then 'gone' else d.change end as change,
       f.content_hash is not null as is_kept
from amp_url u
join amp_fetch f on f.host_id = u.host_id and f.url_id = u.id
left join amp_document d on d.host_id = u.host_id and d.url_id = u.id and d.attempt = f.attempt
where u.url = $1 and (f.gone or d.attempt is not null) order by f.attempt;

-- name: versions
select f.attempt, f.fetched_at, case when f.gone then 'gone' else d.change end, d.title, d.text,
       array(select extractor || ': ' || data::text from amp_item i
             where i.host_id = u.host_id and i.url_id = u.id and i.attempt = f.attempt order by extractor, position)
from amp_url u
join amp_fetch f on f.host_id = u.host_id and f.url_id = u.id and f.attempt = any ($2)
left join amp_document d on d.host_id = u.host_id and d.url_id = u.id and d.attempt = f.attempt
where u.url = $1 order by f.attempt;

-- name: response_at
-- The version of a URL that was current at a time; the body is null if keep_history let it go.
select f.head, b.dictionary_id, b.frame from amp_url u
cross join lateral (select version from amp_fetch where host_id = u.host_id and url_id = u.id and fetched_at <= $2
                    order by attempt desc limit 1) seen
join amp_fetch f on f.host_id = u.host_id and f.url_id = u.id and f.attempt = seen.version
left join amp_body b on b.hash = f.content_hash
where u.url = $1;

-- name: changes_since
select * from changes_since($1, $2::integer);

-- name: last_cursor
select coalesce(max(id), 0) * 1000000 + 999999 from amp_feed;

-- name: change_counts
select change, count(*) from changes_since($1) group by 1;
