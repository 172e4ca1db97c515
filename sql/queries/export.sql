-- name: exportable_views
select relname::text, oid::regclass::text from pg_class
where relnamespace = (select oid from pg_namespace where nspname = current_schema())
  and relkind in ('v', 'm', 'r', 'p') and not starts_with(relname::text, 'amp_')
order by 1;

-- name: list_responses
-- A held cursor is a list as of one moment that keeps no transaction open.
declare amp_export no scroll cursor with hold for
select f.host_id, f.url_id, f.attempt, coalesce(f.size, 0) as size, u.url
from amp_fetch f join amp_url u on u.host_id = f.host_id and u.id = f.url_id
where f.head is not null and u.role <> 'probe' and (f.content_hash is not null or f.status >= 300 and f.status <> 304)
order by f.fetched_at, f.attempt;

-- name: list_contents
declare amp_export no scroll cursor with hold for
select f.host_id, f.url_id, f.attempt, f.size, u.url
from amp_url u join amp_fetch f on f.host_id = u.host_id and f.url_id = u.id and f.attempt = u.version
left join amp_document d on d.host_id = u.host_id and d.url_id = u.id and d.attempt = u.version
where amp_is_readable(u.role, d.reader, f.content_type)
order by f.host_id, f.url_id;

-- name: listed_contents
-- The recipe is null unless the content was made from the page as it is now.
select c.title, c.markdown, d.problem, case when d.source = amp_source(null, k.host_id, k.url_id) then d.recipe end as recipe
from unnest($host_ids::integer[], $url_ids::bigint[]) with ordinality k (host_id, url_id, n)
left join lateral (select * from amp_derived where product = 'content' and host_id = k.host_id and url_id = k.url_id offset 0) d on true
left join lateral (select * from amp_content where host_id = k.host_id and url_id = k.url_id offset 0) c on true
order by k.n;

-- name: read_list
fetch 500 from amp_export;

-- name: close_list
close amp_export;

-- name: listed_responses
select u.url, u.role, u.depth, u.seed, f.fetched_at, f.status::integer, f.head, f.size, b.dictionary_id, b.frame,
       f.rendered, f.content_type as media_type, d.title, u.post
from unnest($host_ids::integer[], $url_ids::bigint[], $attempts::integer[]) with ordinality k (host_id, url_id, attempt, n)
cross join amp_url_at(k.host_id, k.url_id) u
cross join lateral (select * from amp_fetch where host_id = k.host_id and url_id = k.url_id and attempt = k.attempt offset 0) f
left join lateral (select * from amp_body where hash = f.content_hash offset 0) b on true
left join lateral (select title from amp_document where host_id = k.host_id and url_id = k.url_id and attempt = f.version offset 0) d on true
order by k.n;

-- name: versions_between
-- A URL's distinct bodies, the latest first.
select v.head, b.dictionary_id, b.frame, exists (select from amp_payload where content_hash = b.hash) as has_digest
from (select * from (
          select distinct on (f.content_hash) f.content_hash, f.head, f.attempt
          from amp_url u join amp_fetch f on f.host_id = u.host_id and f.url_id = u.id
          where u.url = $url and f.content_hash is not null and f.fetched_at >= $since and f.fetched_at < $until
          order by f.content_hash, f.attempt desc) bodies
      order by attempt desc limit 5) v
cross join lateral (select * from amp_body where hash = v.content_hash offset 0) b
order by v.attempt desc;

-- name: add_payloads
insert into amp_payload (digest, content_hash, host_id, url_id)
select distinct on (p.digest) p.digest, p.hash, u.host_id, u.id
from unnest($digests::text[], $hashes::bytea[], $urls::text[]) p (digest, hash, url),
     lateral (select host_id, id from amp_url where url = p.url offset 0) u,
     lateral (select from amp_fetch where host_id = u.host_id and url_id = u.id and content_hash = p.hash limit 1) f
order by p.digest
on conflict (digest) do update set (content_hash, host_id, url_id) = (excluded.content_hash, excluded.host_id, excluded.url_id);

-- name: version_with_payload
select f.head, b.dictionary_id, b.frame, true as has_digest
from amp_payload p,
     lateral (select head from amp_fetch
              where host_id = p.host_id and url_id = p.url_id and content_hash = p.content_hash limit 1) f,
     lateral (select * from amp_body where hash = p.content_hash offset 0) b
where p.digest = $digest;

-- name: forbid_writes
set transaction read only;

-- name: native_effects
-- Of these names, the volatile functions that are not written in SQL or the like, and so may act outside a transaction.
select proname::text from pg_proc p join pg_language l on l.oid = p.prolang
where proname = any ($names::text[]::name[]) and provolatile = 'v' and lanname in ('internal', 'c')
  and not 'internal'::regtype = any (proargtypes)
order by 1;

-- name: names_lead_to
-- Whether one of these names is among the targets, or is a view or function that leads to one.
with recursive definition (name, words) as materialized (
    select lower(name), regexp_split_to_array(lower(source), '\W+')
    from (select relname::text, relnamespace, oid, null from pg_class where relkind = 'v'
          union all
          select proname::text, pronamespace, null, concat(prosrc, ' ', pg_get_function_sqlbody(oid)) from pg_proc
          ) o (name, namespace, view, body), coalesce(body, pg_get_viewdef(view)) source
    where namespace = any (array(select oid from pg_namespace where nspname = any (current_schemas(false))))
      and not starts_with(name, 'amp_')
), caller (name) as (
    select unnest($targets::text[]) collate "C" union select d.name from caller c join definition d on c.name = any (d.words)
)
select exists (select from caller where regexp_split_to_array(name, '\W+') && $names::text[]);
