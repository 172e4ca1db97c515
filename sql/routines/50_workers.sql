-- Workers come, renew their lease, and go; those that cannot are reaped by the others.

-- Opens every hand-over: renews the lease, or refuses a worker that has lost it. Returns the epoch.
create or replace function amp_renew_lease(worker integer) returns integer language plpgsql as $$
begin
    perform pg_advisory_xact_lock_shared(amp_lock_space(), 0);
    update amp_worker set expires_at = clock_timestamp() + lease where id = worker;
    if not found then
        raise 'this worker was silent for longer than lease_seconds' using errcode = 'AM001';
    end if;
    return (select epoch from amp_crawl where one);
end $$;

-- For a transaction that stores no result. If a crash undoes it, no worker that relied on it is left.
create or replace function amp_skip_flush() returns text language sql
return set_config('synchronous_commit', 'off', true);

-- Gives back all that a worker holds. `strike` is 1 if it died and 0 if it left.
-- Two strikes make a suspect, which is then worked on alone; three more make it `crashed`.
create or replace function amp_remove_worker(worker integer, strike integer) returns void language plpgsql as $$
declare
    w amp_worker;
    job amp_job;
    rules jsonb := (select c.rules from amp_crawl c where one);
    leased integer[];
begin
    delete from amp_worker where id = worker returning * into w;
    leased := array(select id from amp_host where worker_id = worker);
    perform amp_lock_hosts('{}', leased || w.claimed_hosts
                                 || array(select host_ids[1] from amp_job where id = any (w.claimed_jobs)));

    update amp_url u
    set (strikes, state, reason, detail) = (
        select n, case when n < 5 then 'queued' else 'failed' end, case when n >= 5 then 'crashed' end,
               case when n >= 5 then 'three downloaders died while fetching it' else u.detail end
        from (values (u.strikes + case when u.strikes < 2 or u.id = w.suspect_url then strike else 0 end)) v (n))
    from unnest(w.claimed_hosts, w.claimed_urls) c (host_id, id), amp_url_tid(c.host_id, c.id) place
    where u.ctid = place and u.state = 'queued';

    -- Nobody knows when a dead worker sent its last request, so its successor waits one delay.
    update amp_host h
    set worker_id = null, next_fetch_at = greatest(next_fetch_at, clock_timestamp() + amp_seconds(amp_delay(rules, h)))
    where id = any (leased);

    delete from amp_address_share where address >= '' and worker_id = worker;

    perform amp_release_index_jobs(worker, strike) where w.stage = 'index';
    for job in delete from amp_job where id = any (w.claimed_jobs) returning * loop
        job.strikes := job.strikes + strike;
        if job.strikes < 2 then
            insert into amp_job (strikes, bytes, host_ids, url_ids, attempts)
            values (job.strikes, job.bytes, job.host_ids, job.url_ids, job.attempts);
        elsif job.strikes < 5 then
            insert into amp_job (strikes, bytes, host_ids, url_ids, attempts)
            select job.strikes, 0, array[p.host_id], array[p.url_id], array[p.attempt]
            from unnest(job.host_ids, job.url_ids, job.attempts) p (host_id, url_id, attempt);
        else
            update amp_url set state = 'failed', reason = 'crashed', detail = 'three parsers died or hung while reading it'
            where host_id = job.host_ids[1] and id = job.url_ids[1];
            perform amp_add_counts(unparsed => -1);
        end if;
    end loop;
    perform amp_notify_stage('download'), amp_notify_stage('parse');
end $$;

-- Reaps one worker whose connection is gone or whose lease has run out, if there is one.
create or replace function amp_reap_worker(me integer) returns boolean language plpgsql as $$
declare
    w record;
begin
    for w in select id, backend, expires_at from amp_worker where id > 0 and id <> me loop
        if w.backend is null then
            continue when w.expires_at > clock_timestamp();
        elsif not pg_try_advisory_xact_lock_shared(amp_lock_space(), w.id) then
            continue when w.expires_at > clock_timestamp();
            -- A backend that is hard at work, or waits for a lock, is not its client's fault.
            continue when exists (select from pg_stat_get_activity(w.backend) a
                                  where a.state = 'active' and a.wait_event_type is distinct from 'Client');
            begin
                perform pg_terminate_backend(w.backend, 500);
            exception when insufficient_privilege then
                null;  -- It runs as another role. The fence still shuts it out.
            end;
        end if;
        perform from amp_worker where id = w.id for update skip locked;
        if found then
            perform amp_remove_worker(w.id, 1);
            return true;
        end if;
    end loop;
    return false;
end $$;

create or replace function amp_register_worker(stage text, name text, instance text, lease_seconds double precision, pooled boolean)
returns integer language plpgsql as $$
declare
    worker integer;
begin
    insert into amp_worker (stage, name, instance, backend, lease, expires_at)
    values (stage, name, instance, case when not pooled then pg_backend_pid() end, amp_seconds(lease_seconds),
            now() + amp_seconds(lease_seconds))
    returning id into worker;
    if not pooled then
        perform pg_advisory_lock(amp_lock_space(), worker);
        execute format('listen %I', amp_channel(replace(stage, 'drive', 'download')));
    end if;

    -- Take over the counters of connections that have closed.
    declare
        t amp_tally;
    begin
        for t in
            delete from amp_tally where backend = any (array(
                select backend from amp_tally where backend >= 0 and not exists (select from pg_stat_get_activity(backend))
                for update skip locked))
            returning *
        loop
            perform amp_add_counts(t.queued, t.fetched, t.failed, t.skipped, t.pages, t.unparsed, t.body_bytes,
                              t.stored_bytes, t.assets);
        end loop;
    end;
    return worker;
end $$;

create or replace function amp_unregister_worker(worker integer) returns void language plpgsql as $$
begin
    perform amp_renew_lease(worker);
    perform amp_remove_worker(worker, 0);
end $$;

-- 'unseeded', 'working', 'complete', or 'waiting': all that is left is paused or over ten minutes away.
-- It is STABLE so that it sees one snapshot, in which no hand-over is half done.
create or replace function amp_outlook() returns text language plpgsql stable as $$
declare
    t amp_totals := (select totals from amp_totals totals);
    horizon timestamptz := now() + interval '10 minutes';
begin
    if exists (select from amp_inbox where problem is null and id > 0)
       or exists (select from amp_task where phase <> 'finished' and id > 0) then
        return 'working';
    elsif (select seeded_at is null from amp_crawl where one) then
        return 'unseeded';
    elsif t.unparsed > 0 or t.queued > 0 and (
        exists (select from amp_worker where id > 0 and cardinality(claimed_urls) > 0)
        or exists (select from amp_host
                   where worker_id is not null and queued > 0 and not paused and greatest(work_at, next_fetch_at) < horizon)
        or exists (select from amp_host
                   where work_at is not null and worker_id is null and not paused and greatest(work_at, next_fetch_at) < horizon)
    ) or (select seeding_until > now() from amp_crawl where one) or exists (select from pg_locks
                 where locktype = 'advisory' and classid = amp_lock_space()::oid and objid = (-1)::oid and objsubid = 2
                   and database = (select oid from pg_database where datname = current_database())) then
        return 'working';
    end if;
    return case when t.queued = 0 then 'complete' else 'waiting' end;
end $$;

-- A worker's heartbeat.
create or replace function amp_send_heartbeat(worker integer, follow boolean) returns json language plpgsql as $$
declare
    epoch integer := amp_renew_lease(worker);
    reaped boolean := amp_reap_worker(worker);
    upkeep boolean := not reaped and amp_adopt_task();
begin
    perform amp_skip_flush();
    perform amp_settle_items(follow, now());
    if follow and (select revisiting from amp_crawl where one) then
        perform amp_revisit_due();
    end if;
    return json_build_object('epoch', epoch, 'reaped', reaped, 'upkeep', upkeep, 'outlook', amp_outlook(),
                             'inbox', exists (select from amp_inbox where problem is null and id > 0));
end $$;
