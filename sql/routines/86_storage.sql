-- Shrinking the store of bodies.

-- Takes these rows off amp_orphan, and deletes the bodies of those that are `unnamed`. The caller has found that no fetch
-- names them, after every hand-over that began before they were listed had ended. Returns how many bodies went.
create or replace function amp_drop_orphans(ids bigint[], unnamed bigint[]) returns bigint language plpgsql as $$
declare
    dropped record;
begin
    -- A row that is locked or gone is that of a body that is being stored again.
    with taken as (
        delete from amp_orphan where id = any (array(select id from amp_orphan where id = any (ids) for update skip locked))
        returning id, hash
    ), deleted as (
        delete from amp_body b where b.hash = any (array(select hash from taken where id = any (unnamed)))
        returning b.size, amp_stored_size(b.frame) as stored
    )
    select count(*) as bodies, coalesce(sum(size), 0) as raw, coalesce(sum(stored), 0) as stored into dropped from deleted;
    perform amp_add_counts(body_bytes => -dropped.raw, stored_bytes => -dropped.stored);
    return dropped.bodies;
end $$;

-- Deletes the dictionaries that no body uses, unless there is a live worker, which may be about to use one.
create or replace function amp_drop_dictionaries() returns void language plpgsql as $$
declare
    freed bigint;
begin
    if exists (select from amp_worker w where amp_is_alive(w))
       or not exists (select id from amp_dictionary except select dictionary_id from amp_body) then
        return;
    end if;
    perform pg_advisory_xact_lock(amp_lock_space(), 0);
    with deleted as (
        delete from amp_dictionary d
        where not exists (select from amp_body b where b.dictionary_id = d.id)
          and not exists (select from amp_worker w where amp_is_alive(w))
        returning octet_length(data) as size
    )
    select coalesce(sum(size), 0) into freed from deleted;
    perform amp_add_counts(stored_bytes => -freed);
end $$;

-- Replaces the frames of bodies, as long as their dictionary is still there.
create or replace function amp_replace_frames(bodies amp_new_body[]) returns void language plpgsql as $$
declare
    grown bigint;
begin
    perform pg_advisory_xact_lock_shared(amp_lock_space(), 0);
    with repacked as (
        update amp_body b set frame = n.frame, dictionary_id = n.dictionary_id, compact = true
        from unnest(bodies) n, lateral (select ctid as place, amp_stored_size(frame) as stored from amp_body
                                        where hash = n.hash and not compact offset 0) was
        where b.ctid = was.place and (n.dictionary_id is null or exists (select from amp_dictionary where id = n.dictionary_id))
        returning amp_stored_size(n.frame) - was.stored as change
    )
    select coalesce(sum(change), 0) into grown from repacked;
    perform amp_add_counts(stored_bytes => grown);
end $$;

-- Gives bodies a new place, unless they have changed meanwhile. `before` has the start of each old frame.
create or replace function amp_move_bodies(before amp_new_body[], after amp_new_body[]) returns void language plpgsql as $$
begin
    perform pg_advisory_xact_lock_shared(amp_lock_space(), 0);
    update amp_body b set frame = n.frame
    from rows from (unnest(before), unnest(after)) n (hash, size, dictionary_id, start, same_hash, same_size, same_dictionary, frame)
    where b.hash = n.hash and substring(b.frame for 100) = n.start and b.dictionary_id is not distinct from n.dictionary_id;
end $$;
