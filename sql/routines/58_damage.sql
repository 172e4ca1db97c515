-- Replacing damaged bodies with those that a fetch brings.

-- Deletes those of `hashes` that are marked as damaged. The caller stores sound copies in the same transaction.
create or replace function amp_drop_damaged_bodies(hashes bytea[]) returns void language plpgsql as $$
declare
    dropped record;
begin
    with unmarked as (delete from amp_damaged_body where hash = any (hashes) returning hash),
    deleted as (
        delete from amp_body where hash = any (array(select hash from unmarked)) returning size, amp_stored_size(frame) as stored
    )
    select coalesce(sum(size), 0) as raw, coalesce(sum(stored), 0) as stored into dropped from deleted;
    perform amp_add_counts(body_bytes => -dropped.raw, stored_bytes => -dropped.stored);
end $$;
