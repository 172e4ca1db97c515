-- name: exportable_views
select relname::text, oid::regclass::text from pg_class
where relnamespace = (select oid from pg_namespace where nspname = current_schema())
  and relkind in ('v', 'm', 'r', 'p') and not starts_with(relname::text, 'amp_')
order by 1;

-- name: list_responses
-- A held cursor is a list as of one moment that keeps no transaction open.
declare amp_export no scroll cursor with hold for
select f.host_id, f.url_id, f.attempt, coalesce(f.size, 0) as size
from amp_fetch f join amp_url u on u.host_id = f.host_id and u.id = f.url_id
where f.head is not null and u.role <> 'probe' and (f.content_hash is not null or f.status >= 300 and f.status <> 304)
order by f.fetched_at, f.attempt;

-- name: list_pages_of_types
declare amp_export no scroll cursor with hold for
select f.host_id, f.url_id, f.attempt, f.size
from amp_url u join amp_fetch f on f.host_id = u.host_id and f.url_id = u.id and f.attempt = u.version
where f.content_type = any ($media_types::text[])
order by f.host_id, f.url_id;

-- name: read_list
fetch 500 from amp_export;

-- name: close_list
close amp_export;

-- name: listed_responses
select u.url, u.role, u.depth, u.seed, f.fetched_at, f.status::integer, f.head, f.size, b.dictionary_id, b.frame
from unnest($host_ids::integer[], $url_ids::bigint[], $attempts::integer[]) with ordinality k (host_id, url_id, attempt, n)
cross join amp_url_at(k.host_id, k.url_id) u
cross join lateral (select * from amp_fetch where host_id = k.host_id and url_id = k.url_id and attempt = k.attempt offset 0) f
left join lateral (select * from amp_body where hash = f.content_hash offset 0) b on true
order by k.n;

-- name: versions_between
-- A URL's distinct bodies, the latest first.
select v.head, b.dictionary_id, b.frame
from (select * from (
          select distinct on (f.content_hash) f.content_hash, f.head, f.attempt
          from amp_url u join amp_fetch f on f.host_id = u.host_id and f.url_id = u.id
          where u.url = $url and f.content_hash is not null and f.fetched_at >= $since and f.fetched_at < $until
          order by f.content_hash, f.attempt desc) bodies
      order by attempt desc limit 5) v
cross join lateral (select * from amp_body where hash = v.content_hash offset 0) b
order by v.attempt desc;
