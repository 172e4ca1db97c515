-- Signing in through a form. One host at a time tries an account, and none once it has been refused. What is known
-- lasts for a run: until a command starts with no downloader live, or a retry or a recrawl forgives the host.

-- Returns the fields of SignInTurn in db/sign_ins.py. The turn of a worker that died is void.
create or replace function amp_begin_sign_in(
    worker integer, host integer, its_account text, again boolean, out state text, out detail text
) language plpgsql as $$
begin
    perform pg_advisory_xact_lock(amp_lock_space(), -7);
    select s.result, s.detail into state, detail from amp_sign_in s
    where s.account = its_account and (s.result = 'refused' or s.host_id = host and s.result is not null and not again)
    order by s.result = 'refused' desc limit 1;
    if found then
        return;
    elsif exists (select from amp_sign_in s join amp_worker w on w.id = s.worker_id
                  where s.account = its_account and s.host_id <> host) then
        state := 'wait';
        return;
    end if;
    insert into amp_sign_in (host_id, account, worker_id) values (host, its_account, worker)
    on conflict (host_id) do update set (account, worker_id, result, detail) = (its_account, worker, null, null);
    state := 'go';
end $$;

create or replace function amp_forget_sign_ins() returns boolean language plpgsql as $$
begin
    if exists (select from amp_worker where id > 0 and stage in ('download', 'drive') and expires_at > now()) then
        return false;
    end if;
    delete from amp_sign_in;
    return true;
end $$;
