-- name: dictionary
select data from amp_dictionary where id = $id;

-- name: bodies_after
-- At most $max_rows bodies, and little more than 32 MB of them.
select hash, size, dictionary_id, frame
from (select *, sum(amp_stored_size(frame)) over (order by hash) - amp_stored_size(frame) as before
      from (select * from amp_body where hash > $after order by hash limit $max_rows) b) b
where before < 32000000 order by hash;

-- name: urls_of_bodies
select distinct u.url from amp_fetch f join amp_url u on u.host_id = f.host_id and u.id = f.url_id
where f.content_hash = any ($hashes) order by 1;

-- name: stored_bytes
select stored_bytes from amp_totals;

-- name: list_orphans
insert into amp_orphan (hash) select hash from amp_body except select content_hash from amp_fetch;

-- name: orphans
select array(select id from amp_orphan where id > $after order by id limit 500000);

-- name: unnamed_orphans
select array(select id from amp_orphan o where id between $first and $last
             and not exists (select from amp_fetch f where f.content_hash = o.hash));

-- name: drop_orphans
select to_json(amp_drop_orphans($ids, $unnamed));

-- name: drop_dictionaries
select amp_drop_dictionaries();

-- name: hosts_to_compact
select distinct f.host_id from amp_fetch f join amp_body b on b.hash = f.content_hash where not b.compact order by 1;

-- name: host_bodies
select count(*) as bodies, sum(size)::bigint as size, sum(amp_stored_size(frame))::bigint as stored_size from amp_body
where hash in (select content_hash from amp_fetch where host_id = $host_id);

-- name: sample_bodies
-- Up to $max_bytes bytes of a host's bodies. The order of their hashes is as good as random.
select b.hash, b.size, b.dictionary_id, b.frame
from (select hash, sum(size) over (order by hash) as total from amp_body
      where hash in (select content_hash from amp_fetch where host_id = $host_id) and size < $max_bytes / 10) s
join amp_body b on b.hash = s.hash where s.total <= $max_bytes;

-- name: compact_dictionary
select id, data from amp_dictionary where host_id = $host_id and compacted_bodies > $more_than order by id desc limit 1;

-- name: dictionary_id
select nextval('amp_dictionary_id');

-- name: add_dictionary
with added as (insert into amp_dictionary (id, host_id, data, compacted_bodies) values ($id, $host_id, $data, $bodies) returning data)
select amp_add_counts(stored_bytes => octet_length(data)) from added;

-- name: loose_bodies
-- A host's next bodies that are not yet compact: up to 200, and little more than 32 MB when unpacked.
select url_id, attempt, hash, size, dictionary_id, frame
from (select *, sum(size) over (order by url_id, attempt) - size as before
      from (select f.url_id, f.attempt, b.* from amp_fetch f,
                   lateral (select * from amp_body where hash = f.content_hash and not compact offset 0) b
            where f.host_id = $host_id and (f.url_id, f.attempt) > ($url_id, $attempt) order by f.url_id, f.attempt limit 200) b) b
where before < 32000000 order by url_id, attempt;

-- name: repack
select amp_replace_frames($bodies);

-- name: vacuum_bodies
vacuum amp_body;

-- name: rewrite_bodies
vacuum full amp_body, amp_dictionary;

-- name: swap_lock_timeout
select current_setting('lock_timeout'), set_config('lock_timeout', $timeout, false);

-- name: rewrite_bodies_if_free
vacuum (full, skip_locked) amp_body, amp_dictionary;

-- name: bodies_are_bloated
select pg_table_size('amp_body') > 1000000 + 1.5 * coalesce(sum(octet_length(frame) + 100), 0) from amp_body;

-- name: may_mark_damage
select has_table_privilege('amp_damaged_body', 'insert') and not current_setting('transaction_read_only')::boolean;

-- name: mark_damage
with sound as (delete from amp_damaged_body where hash not in (select unnest($hashes::bytea[])))
insert into amp_damaged_body select unnest($hashes::bytea[]) on conflict do nothing;

-- name: lost_bodies
-- A body is current if it is the last that some URL gave, and that URL is not gone.
select count(*) filter (where is_current) as current, count(*) filter (where not is_current) as earlier
from (select bool_or(f.attempt >= u.version or u.role = 'sitemap' and f.attempt = u.attempts) is true as is_current
      from amp_fetch f join amp_url u on u.host_id = f.host_id and u.id = f.url_id
      where f.content_hash in (select unnest($damaged::bytea[]))
         or f.content_hash is not null and not exists (select from amp_body b where b.hash = f.content_hash)
      group by f.content_hash) lost;

-- name: drop_unnamed_payloads
delete from amp_payload p where not exists (select from amp_body b where b.hash = p.content_hash);
