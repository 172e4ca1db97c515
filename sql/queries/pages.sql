-- name: pages
-- The pages after a key, so that streaming them holds no transaction open.
-- It takes all of amp_document, so a new column there needs only a field of the same name in Page.
select d.*, u.host_id as after_host, u.id as after_id, u.url, h.name as host, f.status::integer, f.content_type,
       amp_headers(f.head) as headers, u.depth, f.fetched_at, u.meta, b.dictionary_id, b.frame
from (select * from amp_url where (host_id, id) > ($host_id, $url_id) and version is not null order by host_id, id limit $max_rows) u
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
where u.url = $url;

-- name: extraction
-- For each extractor, its records on current pages and the fields that have a value in any.
with item as not materialized (
    select i.* from amp_item i join amp_url u on u.host_id = i.host_id and u.id = i.url_id and u.version = i.attempt
)
select extractor, count(*) as records, array(
    select distinct key from item, jsonb_each(data)
    where item.extractor = each.extractor and item.extractor = any ($extractors) and value not in ('null', '[]')) as filled_fields
from item each group by extractor order by extractor;

-- name: unread_fields
-- Each field that has values which could not be read, with one of them.
select distinct on (extractor, field) extractor, field, count(*) over (partition by extractor, field) as number, url, text, problem
from amp_unread_values order by extractor, field, url, position;

-- name: pages_since
-- The entries of the feed after a cursor, with the columns of the query pages. One that has no page has no frame.
select d.*, c.cursor, u.url, h.name as host, f.status::integer, f.content_type,
       amp_headers(f.head) as headers, u.depth, f.fetched_at, u.meta, b.dictionary_id, b.frame
from (select batch.id * 1000000 + k.n as cursor, k.*
      from (select * from amp_feed where id >= $cursor::bigint / 1000000 order by id limit $max_rows::integer + 1) batch,
           unnest(batch.host_ids, batch.url_ids, batch.attempts) with ordinality k (host_id, id, attempt, n)
      where batch.id * 1000000 + k.n > $cursor order by 1 limit $max_rows) c
left join amp_url_at(c.host_id, c.id) u on true
left join amp_host_at(c.host_id) h on true
left join lateral (select * from amp_fetch where host_id = c.host_id and url_id = c.id and attempt = c.attempt offset 0) f on true
left join lateral (select * from amp_body where hash = f.content_hash and not f.gone offset 0) b on true
left join lateral (select * from amp_document where host_id = c.host_id and url_id = c.id and attempt = c.attempt offset 0) d on true
order by c.cursor;

-- name: records_after
-- The records of current pages after a key, which is a row's first five columns.
select i.host_id, i.url_id, i.attempt, i.extractor, i.position, i.data
from amp_item i, amp_url_at(i.host_id, i.url_id) u
where (i.host_id, i.url_id, i.attempt, i.extractor, i.position) > ($host_id, $url_id, $attempt, $after_extractor, $position)
  and i.extractor = coalesce($extractor, i.extractor) and u.version = i.attempt
order by i.host_id, i.url_id, i.attempt, i.extractor, i.position limit $max_rows;
