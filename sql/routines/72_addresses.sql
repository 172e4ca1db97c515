-- Dividing an IP address's address_rate among downloaders. workers/download/address_limits.py keeps to the shares.

drop type if exists amp_address_ask cascade;
-- Requests a second: what the worker could use, what it uses now, and what the address may get in all.
create type amp_address_ask as (address text, wanted double precision, in_use double precision, budget double precision);

-- Returns {address: share}. Each worker is due an equal share, and may have what the others do not want. It gets
-- only what is free: a share that was lowered counts as it was until its worker says that it uses less.
create or replace function amp_share_addresses(worker integer, asks amp_address_ask[]) returns json language plpgsql as $$
declare
    grants json;
begin
    perform pg_advisory_xact_lock(amp_lock_space(), -20);
    delete from amp_address_share
    where worker_id = worker and address = any (array(select address from unnest(asks) where wanted = 0));
    with share as materialized (
        select a.*, greatest(0, least(a.wanted, greatest(whole / (rivals + 1), whole - their_wants), whole - their_shares)) as due
        from unnest(asks) a, lateral (
            select count(*) as rivals, greatest(a.budget, max(s.budget)) as whole,
                   coalesce(sum(s.wanted), 0) as their_wants, coalesce(sum(s.granted), 0) as their_shares
            from amp_address_share s where s.address = a.address and s.worker_id <> worker) others
        where a.wanted > 0
    ), rounded as materialized (
        -- A crumb would make its worker wait an age for its next request.
        select *, case when due >= least(wanted, budget / 100) then due else 0 end as granted from share
    ), stored as (
        insert into amp_address_share (address, worker_id, budget, wanted, granted)
        select address, worker, budget, wanted, greatest(granted, in_use) from rounded
        on conflict (address, worker_id) do update
        set (budget, wanted, granted) = (excluded.budget, excluded.wanted, excluded.granted)
    )
    select json_object_agg(address, granted) into grants from rounded;
    return grants;
end $$;

-- The worker's addresses at which another has less than it wants.
create or replace function amp_contested_addresses(worker integer) returns text[] language sql stable
return array(
    select distinct theirs.address from amp_address_share theirs
    where theirs.granted < 0.999 * theirs.wanted and theirs.worker_id <> worker
      and exists (select from amp_address_share mine where mine.address = theirs.address and mine.worker_id = worker offset 0));
