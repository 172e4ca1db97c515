-- Work that users add from inside their own transactions. It touches no row that the crawl locks.

create or replace function enqueue(
    url text, priority integer = null, now boolean = null, not_before timestamptz = null, deadline timestamptz = null,
    expires interval = null, refresh boolean = null, max_fetches integer = null, meta jsonb = null, parser text = null
) returns void language plpgsql as $$
begin
    if priority not between -2000000000 and 2000000000 or max_fetches < 1 or expires < interval '0' then
        raise 'priority must be within ±2,000,000,000, max_fetches 1 or more, and expires not negative'
        using errcode = 'invalid_parameter_value';
    end if;
    if not_before not between '0001-01-02' and '9999-12-30' or deadline not between '0001-01-02' and '9999-12-30' then
        raise 'not_before and deadline must be in the years 1 to 9999, or null' using errcode = 'invalid_parameter_value';
    end if;
    insert into amp_inbox (url, options)
    select url, coalesce(jsonb_object_agg(key, value), '{}')
    from jsonb_each(jsonb_build_object(
        'priority', priority, 'urgent', now, 'not_before', not_before, 'deadline', deadline,
        'expires', extract(epoch from expires), 'refresh', refresh, 'max_fetches', max_fetches, 'meta', meta, 'parser', parser))
    where value <> 'null';
    perform amp_notify_stage('download');
end $$;

drop type if exists amp_inbox_receipt cascade;
create type amp_inbox_receipt as (id bigint, problem text);

-- Does nothing if another worker was quicker with any of these rows.
create or replace function amp_admit_inbox(
    worker integer, receipts amp_inbox_receipt[], sites amp_site[], offers amp_offer[], folders amp_offer[]
) returns void language plpgsql as $$
begin
    perform amp_renew_lease(worker);
    if not pg_try_advisory_xact_lock(amp_lock_space(), -9) then
        return;
    elsif (select count(*) from amp_inbox where id = any (array(select id from unnest(receipts))) and problem is null)
       < cardinality(receipts) then
        return;
    end if;
    delete from amp_inbox where id = any (array(select id from unnest(receipts) where problem is null));
    update amp_inbox i set problem = r.problem from unnest(receipts) r where i.id = r.id and r.problem is not null;
    if cardinality(offers) > 0 then
        perform amp_add_seeds(sites, offers, folders, null);
    end if;
end $$;
