-- Steering and upkeep as tasks. A task walks its hosts and then their URLs, and each step is a short transaction that
-- locks only the hosts at hand, so no other host waits for it. The command that starts a task takes its steps; if that
-- is killed, the workers' heartbeats do. The crawl is not complete while a task is open.

-- The hand-overs in progress. To wait until these have ended holds up no later one, as an exclusive lock would.
create or replace function amp_handovers() returns text[] language sql
return array(select virtualtransaction from pg_locks
             where locktype = 'advisory' and classid = amp_lock_space()::oid and objid = 0 and objsubid = 2 and granted
               and pid <> pg_backend_pid() and database = (select oid from pg_database where datname = current_database()));

create or replace function amp_start_task(kind text, host_ids integer[], arguments jsonb, attended boolean = true)
returns bigint language plpgsql as $$
declare
    task bigint;
begin
    delete from amp_task where id = any (array(
        select id from amp_task where phase = 'finished' and started_at < now() - interval '1 day' for update skip locked));
    insert into amp_task (kind, host_ids, arguments, attended_at)
    values (kind, case when host_ids is not null then array(select distinct unnest(host_ids) order by 1) end,
            arguments || jsonb_build_object('last_url', (select last_value from amp_url_id),
                                            'last_job', (select last_value from amp_job_id_seq)),
            case when attended then now() end)
    returning id into task;
    return task;
end $$;

-- Gives a task URLs to visit besides those of its walk.
create or replace function amp_extend_task(task bigint, host_ids integer[], url_ids bigint[]) returns void
language plpgsql as $$
begin
    insert into amp_task_url (task_id, host_id, url_id) select task, * from unnest(host_ids, url_ids) on conflict do nothing;
end $$;

-- A new task first lets the hand-overs end that may add hosts which know nothing of it.
create or replace function amp_begin_task(inout task amp_task) language plpgsql as $$
begin
    if task.arguments ? 'domains' or task.kind = 'pause' and task.host_ids is null then
        task.awaits := coalesce(task.awaits, amp_handovers());
        if task.awaits && amp_handovers() then
            return;
        end if;
    end if;
    if task.arguments ? 'domains' then
        task.host_ids := array(
            select h.id from unnest(amp_texts(task.arguments -> 'domains')) d (name),
                 lateral (select id from amp_host where domain = d.name and seed_name is null and scope = 'none' offset 0) h
            order by 1);
    end if;
    if task.kind = 'recrawl' then  -- Its walk meets only URLs that were requested.
        perform amp_extend_task(task.id, array_agg(u.host_id), array_agg(u.id))
        from unnest(amp_texts(task.arguments -> 'unrequested')) r (name),
             lateral (select * from amp_url where reason = r.name offset 0) u
        where u.attempts = 0 and (task.host_ids is null or u.host_id = any (task.host_ids));
    end if;
    task.phase := case when task.kind in ('rules', 'scope', 'pause')
                         or task.kind = 'purge' and task.arguments ->> 'pattern' is null then 'hosts' else 'urls' end;
end $$;

create or replace function amp_step_over_hosts(inout task amp_task) language plpgsql as $$
declare
    hosts integer[];
begin
    if task.host_ids is null then
        hosts := array(select id from amp_host where id > task.after_host order by id limit amp_step_size());
    else
        hosts := array(select id from unnest(task.host_ids) id where id > task.after_host limit amp_step_size());
    end if;
    perform amp_lock_hosts('{}', hosts);
    case task.kind
        when 'rules' then perform amp_apply_rules_to_hosts(hosts, task.arguments);
        when 'scope' then perform amp_scope_hosts(hosts);
        when 'pause' then perform amp_pause_hosts(hosts, (task.arguments -> 'pause')::boolean, task.arguments @> '{"keep_own": true}');
        when 'purge' then perform amp_purge_hosts(hosts);
    end case;
    if cardinality(hosts) = amp_step_size() then
        task.after_host := hosts[cardinality(hosts)];
    else
        task.after_host := 0;
        task.phase := case task.kind when 'pause' then 'finished' else 'urls' end;
    end if;
end $$;

-- The keys that a task walks, from a given one on, to `last_host`. A task that concerns only what was fetched
-- walks the attempts, since a crawl may know a thousand times as many URLs as it has requested.
create or replace function amp_keys_after(attempted boolean, host integer, id bigint, last_host integer, most integer)
returns table (host_id integer, id bigint, attempts integer) language sql stable as $$
    (select host_id, id, attempts from amp_url
     where not attempted and (host_id, id) > ($2, $3) and host_id <= last_host order by host_id, id limit most)
    union all
    select host_id, url_id, count(*)::integer
    from (select host_id, url_id from amp_fetch
          where attempted and (host_id, url_id) > ($2, $3) and host_id <= last_host order by host_id, url_id limit most) f
    group by host_id, url_id
$$;

-- The next URLs of a task's walk, in order. Each attempt counts as a row too, since a step may have to read them all.
create or replace function amp_next_urls(task amp_task, out hosts integer[], out ids bigint[]) language plpgsql stable as $$
declare
    size integer := amp_step_size();
    attempted boolean := task.kind in ('recrawl', 'prune', 'reparse', 'depth');
begin
    with url as (
        select * from amp_keys_after(attempted, task.after_host, task.after_id, 2147483647, size) where task.host_ids is null
        union all
        (select u.* from unnest(task.host_ids) k (id),
                amp_keys_after(attempted, k.id, case k.id when task.after_host then task.after_id else 0 end, k.id, size) u
         where k.id >= task.after_host limit size)
    )
    select array_agg(host_id order by host_id, id), array_agg(id order by host_id, id) into hosts, ids
    from (select *, sum(1 + attempts) over (order by host_id, id) - 1 - attempts as before from url) u where before < size;
end $$;

create or replace function amp_step_over_urls(inout task amp_task) language plpgsql as $$
declare
    hosts integer[];
    ids bigint[];
    pattern text := task.arguments ->> 'pattern';
begin
    with taken as (
        delete from amp_task_url where ctid = any (array(
            select ctid from amp_task_url where task_id = task.id order by host_id, url_id limit amp_step_size() / 2))
        returning host_id, url_id
    )
    select array_agg(host_id), array_agg(url_id) into hosts, ids from taken;
    if ids is null then
        if task.after_host = 0 then  -- The walk starts from the first host again.
            task.forgiven_host := 0;
        end if;
        select * into hosts, ids from amp_next_urls(task);
        if ids is null then
            task.phase := 'finished';
            return;
        end if;
        task.after_host := hosts[cardinality(hosts)];
        task.after_id := ids[cardinality(ids)];
        if pattern is not null then
            select array_agg(u.host_id), array_agg(u.id) into hosts, ids
            from unnest(hosts, ids) k (host_id, id), amp_url_at(k.host_id, k.id) u where u.url ~* pattern;
        end if;
    end if;

    if ids is null then
        return;
    elsif task.kind = 'depth' then
        -- It locks the hosts that it finds nearer, if any.
        perform amp_lower_depths(hosts, ids, task.id);
        return;
    end if;
    perform amp_lock_hosts('{}', hosts);
    case task.kind
        when 'rules' then perform amp_apply_rules_to_urls(hosts, ids, task.arguments);
        when 'scope' then perform amp_scope_urls(hosts, ids);
        when 'retry', 'recrawl' then task := amp_requeue_for_task(task, hosts, ids);
        when 'purge' then task.changed := task.changed + amp_purge_urls(task.id, hosts, ids);
        when 'prune' then task.changed := task.changed + amp_prune_versions(hosts, ids);
        when 'reparse' then task.changed := task.changed + amp_queue_reparse(
            hosts, ids, (task.arguments -> 'history')::boolean, (task.arguments -> 'last_job')::bigint);
    end case;
end $$;

-- Takes one step of a task. Returns the fields of TaskProgress in db/tasks.py.
create or replace function amp_step_task(task_id bigint, attended boolean) returns json language plpgsql as $$
declare
    task amp_task;
begin
    perform pg_advisory_xact_lock_shared(amp_lock_space(), 0);
    select * into task from amp_task where id = task_id for update;
    if task.phase <> 'finished' then
        -- Parsers remember the ids of URLs. They must forget those before a reparse, and after a purge.
        update amp_crawl set epoch = epoch + 1 where one and task.kind = 'reparse' and task.phase = 'new';
        if task.phase = 'new' then
            task := amp_begin_task(task);
        end if;
        if task.phase = 'hosts' then
            task := amp_step_over_hosts(task);
        elsif task.phase = 'urls' then
            task := amp_step_over_urls(task);
        end if;
        update amp_crawl set epoch = epoch + 1 where one and task.kind = 'purge' and task.phase = 'finished';
        update amp_task t
        set (phase, awaits, after_host, after_id, forgiven_host, changed)
            = (task.phase, task.awaits, task.after_host, task.after_id, task.forgiven_host, task.changed),
            host_ids = case when task.phase = 'finished' then '{}' when t.phase = 'new' then task.host_ids else t.host_ids end,
            arguments = case when task.phase = 'finished' then '{}' else t.arguments end,
            attended_at = case when attended then clock_timestamp() else t.attended_at end
        where t.id = task_id;
    end if;
    return json_build_object('phase', coalesce(task.phase, 'finished'), 'changed', coalesce(task.changed, 0));
end $$;

-- Takes a step of the oldest task that no command attends to. Returns whether there was one.
create or replace function amp_adopt_task() returns boolean language plpgsql as $$
declare
    task bigint;
begin
    select id into task from amp_task
    where id > 0 and phase <> 'finished' and (attended_at is null or attended_at < now() - interval '3 seconds')
    order by id limit 1 for update skip locked;
    perform amp_step_task(task, false) where task is not null;
    return task is not null;
end $$;
