-- Shrinking the store of bodies.

-- Deletes those of `hashes` that no fetch names, and then dictionaries that no body uses. The caller
-- holds the crawl's lock. Returns how many bodies went.
create or replace function amp_drop_bodies(hashes bytea[]) returns bigint language plpgsql as $$
declare
    dropped record;
    freed bigint := 0;
begin
    with deleted as (
        delete from amp_body b using (select unnest(hashes) except select content_hash from amp_fetch) orphan (hash)
        where b.hash = orphan.hash returning b.size, amp_stored_size(b.frame) as stored
    )
    select count(*) as bodies, coalesce(sum(size), 0) as raw, coalesce(sum(stored), 0) as stored into dropped from deleted;

    -- A live worker may be about to use a dictionary that nothing uses yet.
    if not exists (select from amp_worker w where amp_is_alive(w)) then
        with deleted as (
            delete from amp_dictionary d where not exists (select from amp_body b where b.dictionary_id = d.id)
            returning octet_length(data) as size
        )
        select coalesce(sum(size), 0) into freed from deleted;
    end if;
    perform amp_add_counts(body_bytes => -dropped.raw, stored_bytes => -dropped.stored - freed);
    return dropped.bodies;
end $$;

create or replace function amp_drop_unnamed() returns bigint language plpgsql as $$
declare
    -- The long search comes before the lock.
    unnamed bytea[] := array(select hash from amp_body except select content_hash from amp_fetch);
begin
    if cardinality(unnamed) = 0 and exists (select from amp_worker w where amp_is_alive(w)) then
        return 0;
    end if;
    perform pg_advisory_xact_lock(amp_lock_space(), 0);
    return amp_drop_bodies(unnamed);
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
