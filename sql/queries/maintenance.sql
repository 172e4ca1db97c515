-- name: bodies_after
-- At most $2 bodies, and little more than 32 MB of them.
select hash, size, dictionary_id, frame
from (select *, sum(amp_stored_size(frame)) over (order by hash) - amp_stored_size(frame) as before
      from (select * from amp_body where hash > $1 order by hash limit $2) b) b
where before < 32000000 order by hash;

-- name: urls_of_bodies
select distinct u.url from amp_fetch f join amp_url u on u.host_id = f.host_id and u.id = f.url_id
where f.content_hash = any ($1) order by 1;

-- name: inconsistencies
-- One statement, so one snapshot: it can run beside a crawl.
with claimed as (select unnest(claimed_urls) as url_id from amp_worker),
unparsed as (select p.* from amp_job, unnest(url_ids, attempts) p (url_id, attempt)),
actual as (
    select host_id, count(*) filter (where state = 'queued') as queued, count(*) filter (where state = 'fetched') as fetched,
           count(*) filter (where state = 'failed') as failed, count(*) filter (where state = 'skipped') as skipped,
           count(version) as pages
    from amp_url group by host_id
), problem (what, subject) as (
    select 'stranded: queued, but in no queue', u.url from amp_url u join amp_host h on h.id = u.host_id
    where u.state = 'queued' and not exists (select from claimed c where c.url_id = u.id)
      and not exists (select from amp_timer t where t.url_id = u.id and t.host_id = u.host_id)
      and not exists (select from amp_queue q where q.url_id = u.id and q.host_id = u.host_id
                                                and array[q.rank, q.score, q.url_id] >= h.head)
    union all
    select 'stranded: its host has work but is not due, or is leased to nobody', h.name from amp_host h
    where h.work_at is null and h.queued > (select count(*) from amp_worker w, unnest(w.claimed_hosts) c where c = h.id)
       or h.worker_id is not null and h.worker_id not in (select id from amp_worker)
    union all
    select 'stranded: fetched, but neither parsed nor waiting to be', u.url from amp_url u
    where u.version is not null and u.reason is distinct from 'crashed'
      and not exists (select from amp_document d where d.host_id = u.host_id and d.url_id = u.id and d.attempt = u.version)
      and not exists (select from unparsed p where p.url_id = u.id and p.attempt = u.version)
    union all
    select 'stranded: a parse job is claimed by nobody', id::text from amp_job
    where worker_id is not null and worker_id not in (select id from amp_worker)
    union all
    select 'its body is missing', u.url from amp_url u
    left join amp_fetch f on f.host_id = u.host_id and f.url_id = u.id
    where f.content_hash is not null and not exists (select from amp_body b where b.hash = f.content_hash)
       or f.url_id is null and u.version is not null
    union all
    select 'the counters of a host are wrong', h.name from amp_host h left join actual a on a.host_id = h.id
    where (h.queued, h.fetched, h.failed, h.pages)
          <> (coalesce(a.queued, 0), coalesce(a.fetched, 0), coalesce(a.failed, 0), coalesce(a.pages, 0))
    union all
    select 'the counters of the crawl are wrong', 'status' from amp_totals t
    where (t.queued, t.fetched, t.failed, t.skipped, t.pages)
          <> (select coalesce(sum(queued), 0), coalesce(sum(fetched), 0), coalesce(sum(failed), 0),
                     coalesce(sum(skipped), 0), coalesce(sum(pages), 0) from actual)
       or t.unparsed <> (select count(*) from unparsed)
)
select what, count(*), (array_agg(subject order by subject))[:5] from problem group by what order by what;

-- name: stored_bytes
select stored_bytes from amp_totals;

-- name: has_workers
select exists (select from amp_worker w where amp_is_alive(w));

-- name: drop_unnamed
select amp_drop_unnamed();

-- name: hosts_to_compact
select distinct f.host_id from amp_fetch f join amp_body b on b.hash = f.content_hash where not b.compact order by 1;

-- name: host_bodies
select count(*), sum(size)::bigint, sum(amp_stored_size(frame))::bigint from amp_body
where hash in (select content_hash from amp_fetch where host_id = $1);

-- name: sample_bodies
-- Up to $2 bytes of a host's bodies. The order of their hashes is as good as random.
select b.hash, b.dictionary_id, b.frame
from (select hash, sum(size) over (order by hash) as total from amp_body
      where hash in (select content_hash from amp_fetch where host_id = $1) and size < $2 / 10) s
join amp_body b on b.hash = s.hash where s.total <= $2;

-- name: compact_dictionary
select id, data from amp_dictionary where host_id = $1 and compacted_bodies > $2 order by id desc limit 1;

-- name: dictionary_id
select nextval('amp_dictionary_id');

-- name: add_dictionary
with added as (insert into amp_dictionary (id, host_id, data, compacted_bodies) values ($1, $2, $3, $4) returning data)
select amp_add_counts(stored_bytes => octet_length(data)) from added;

-- name: loose_bodies
-- A host's next bodies that are not yet compact: up to 200, and little more than 32 MB when unpacked.
select url_id, attempt, hash, dictionary_id, frame
from (select *, sum(size) over (order by url_id, attempt) - size as before
      from (select f.url_id, f.attempt, b.* from amp_fetch f,
                   lateral (select * from amp_body where hash = f.content_hash and not compact offset 0) b
            where f.host_id = $1 and (f.url_id, f.attempt) > ($2, $3) order by f.url_id, f.attempt limit 200) b) b
where before < 32000000 order by url_id, attempt;

-- name: repack
select amp_replace_frames($1);

-- name: vacuum_bodies
vacuum amp_body;

-- name: rewrite_bodies
vacuum (full, skip_locked) amp_body, amp_dictionary;

-- name: open_shelf
insert into amp_shelf (store, worker_id, open_until) values ($1, $2, case when $2::integer is null then now() + interval '1 hour' end)
returning id, store, name;

-- name: hold_shelf
update amp_shelf set open_until = case when $2 then now() + interval '1 hour' end where id = $1;

-- name: shelf
select store, name from amp_shelf where id = $1;

-- name: closed_shelves
-- A worker's connection must be gone: one that has merely lost its lease may be in the middle of a hand-over.
select id, store, name from amp_shelf s
where coalesce(open_until < now(), true)
  and not exists (select from amp_worker w where w.id = s.worker_id and (w.backend is null or amp_is_alive(w)));

-- name: drop_shelves
delete from amp_shelf s where id = any ($1::integer[]) and not exists (
    select from amp_body where amp_is_reference(frame)
    and substring(frame from 9 for 8) between int4send(s.id) || int4send(0) and int4send(s.id) || int4send(2147483647));

-- name: shelves_elsewhere
select s.id, s.name, array_agg(distinct amp_integer_at(b.frame, 12)) from amp_shelf s
join amp_body b on amp_is_reference(b.frame) and amp_integer_at(b.frame, 8) = s.id
where s.store <> $1 and not exists (select from amp_worker w where w.id = s.worker_id and amp_is_alive(w)) group by s.id;

-- name: adopt_shelf
update amp_shelf set store = $2 where id = $1;

-- name: pack_sizes
select amp_integer_at(frame, 8), amp_integer_at(frame, 12), sum(amp_stored_size(frame))
from amp_body where amp_is_reference(frame) group by 1, 2 order by 1, 2;

-- name: pack_bodies
select hash, size, dictionary_id, frame from amp_body
where amp_is_reference(frame) and substring(frame from 9 for 8) = int4send($1::integer) || int4send($2::integer);

-- name: inline_bodies
select hash, size, dictionary_id, frame
from (select *, sum(octet_length(frame)) over (order by hash) - octet_length(frame) as before
      from (select * from amp_body where hash > $1 and not amp_is_reference(frame) order by hash limit 2000) b) b
where before < 16000000 order by hash;

-- name: move_bodies
select amp_move_bodies($1, $2);

-- name: claimed_jobs
select array(select unnest(claimed_jobs) from amp_worker w where amp_is_alive(w));

-- name: own_relations
select c.relname::text from pg_class c where c.relnamespace = (select oid from pg_namespace where nspname = current_schema())
and c.relname like 'amp\_%' and c.relkind::text = $1 order by 1;

-- name: sequences
select sequencename::text, last_value from pg_sequences
where schemaname = current_schema() and sequencename like 'amp\_%' and last_value is not null;

-- name: set_sequence
select setval(quote_ident($1::text)::regclass, $2::bigint) where $1::text like 'amp\_%';

-- name: orphan_workers
-- The first worker to come gives their claims back.
update amp_worker set backend = null, expires_at = now();
