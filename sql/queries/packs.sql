-- name: open_shelf
insert into amp_shelf (store, worker_id, open_until) values ($store, $worker_id, case when $worker_id::integer is null then now() + interval '1 hour' end)
returning id, store, name;

-- name: hold_shelf
update amp_shelf set open_until = case when $held then now() + interval '1 hour' end where id = $id;

-- name: shelf
select id, store, name from amp_shelf where id = $id;

-- name: closed_shelves
-- A worker's connection must be gone: one that has merely lost its lease may be in the middle of a hand-over.
select id, store, name from amp_shelf s
where coalesce(open_until < now(), true)
  and not exists (select from amp_worker w where w.id = s.worker_id and (w.backend is null or amp_is_alive(w)));

-- name: drop_shelves
delete from amp_shelf s where id = any ($ids::integer[]) and not exists (
    select from amp_body where amp_is_reference(frame)
    and substring(frame from 9 for 8) between int4send(s.id) || int4send(0) and int4send(s.id) || int4send(2147483647));

-- name: shelves_elsewhere
select s.id, s.name, array_agg(distinct amp_integer_at(b.frame, 12)) as packs from amp_shelf s
join amp_body b on amp_is_reference(b.frame) and amp_integer_at(b.frame, 8) = s.id
where s.store <> $store and not exists (select from amp_worker w where w.id = s.worker_id and amp_is_alive(w)) group by s.id;

-- name: adopt_shelf
update amp_shelf set store = $store where id = $id;

-- name: pack_sizes
select amp_integer_at(frame, 8) as shelf_id, amp_integer_at(frame, 12) as pack, sum(amp_stored_size(frame)) as live_bytes
from amp_body where amp_is_reference(frame) group by 1, 2 order by 1, 2;

-- name: pack_bodies
select hash, size, dictionary_id, frame from amp_body
where amp_is_reference(frame) and substring(frame from 9 for 8) = int4send($shelf_id::integer) || int4send($pack::integer);

-- name: inline_bodies
select hash, size, dictionary_id, frame
from (select *, sum(octet_length(frame)) over (order by hash) - octet_length(frame) as before
      from (select * from amp_body where hash > $after and not amp_is_reference(frame) order by hash limit 2000) b) b
where before < 16000000 order by hash;

-- name: move_bodies
select amp_move_bodies($before, $after);
