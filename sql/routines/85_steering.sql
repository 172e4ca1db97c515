-- What the user changes by hand. Each change starts a task, and the rest is what a step of it does: see 88_tasks.sql.

-- Stores new rules, unless they changed since `known_epoch`, and then returns null. Else it returns the tasks that apply
-- them, and queue again what was refused for `reasons`. The downloader judges every URL before it requests it, so too
-- many is harmless.
create or replace function amp_set_rules(
    known_epoch integer, new_rules jsonb, new_origins jsonb, rescope boolean, reasons text[], changed text[]
) returns bigint[] language plpgsql as $$
declare
    had_depths boolean := amp_limits_depth();
    is_new boolean;
    tasks bigint[] := '{}';
begin
    perform pg_advisory_xact_lock(amp_lock_space(), 0);
    update amp_crawl set rules = new_rules, origins = new_origins, epoch = epoch + 1 where one and epoch = known_epoch;
    if not found then
        return null;
    end if;
    update amp_crawl set revisiting = jsonb_path_exists(rules, '$.*.revisit_after ? (@ != null)'), ordering = case
        when jsonb_path_exists(rules, '$.*.url_policy ? (@ != null)') then 'steered'
        when coalesce(rules -> '' ->> 'download_preference', 'breadth') = 'breadth' then 'breadth'
        when rules -> '' ->> 'download_preference' = 'depth' then 'depth' else 'steered' end;
    is_new := not exists (select from amp_host);
    if not is_new and (rescope or cardinality(reasons) > 0 or changed && '{download_preference,url_policy,render,revisit_after}') then
        tasks := tasks || amp_start_task('rules', null, jsonb_build_object('rescope', rescope, 'reasons', reasons, 'changed', changed));
    end if;
    if not is_new and 'max_depth' = any (changed) and not had_depths then
        tasks := tasks || amp_start_task('depth', null, '{}');
    end if;
    perform amp_notify_stage('download');
    return tasks;
end $$;

create or replace function amp_texts(list jsonb) returns text[] language sql immutable
return case when jsonb_typeof(list) = 'array' then array(select jsonb_array_elements_text(list)) end;

create or replace function amp_apply_rules_to_hosts(host_ids integer[], change jsonb) returns void language plpgsql as $$
begin
    if change -> 'changed' ? 'render' then
        update amp_host set needs_browser = false where id = any (host_ids) and needs_browser;
    end if;
    if change -> 'reasons' ? 'private_address' then
        delete from amp_robots where host_id = any (host_ids) and reason = 'private_address';
    end if;
    if (change -> 'rescope')::boolean then
        perform amp_scope_hosts(host_ids);
    end if;
end $$;

create or replace function amp_apply_rules_to_urls(host_ids integer[], url_ids bigint[], change jsonb) returns void
language plpgsql as $$
declare
    reasons text[] := amp_texts(change -> 'reasons');
begin
    perform amp_requeue(array_agg(u.host_id), array_agg(u.id), rejudge => true)
    from unnest(host_ids, url_ids) k (host_id, id), amp_url_at(k.host_id, k.id) u where u.reason = any (reasons);
    if change -> 'changed' ?| '{download_preference,url_policy}' then
        update amp_url u set score = null from unnest(host_ids, url_ids) k (host_id, id), amp_url_tid(k.host_id, k.id) place
        where u.ctid = place and u.state = 'queued';
    end if;
    if change -> 'changed' ? 'revisit_after' then
        update amp_revisit r set due_at = null from unnest(host_ids, url_ids) k (host_id, id)
        where r.host_id = k.host_id and r.url_id = k.id;
        perform amp_plan_revisits(array_agg(u.host_id), array_agg(u.id), 1)
        from unnest(host_ids, url_ids) k (host_id, id), amp_url_at(k.host_id, k.id) u
        where amp_is_done(u.state, u.reason, u.version) and (select revisiting from amp_crawl where one);
    end if;
    if (change -> 'rescope')::boolean then
        perform amp_scope_urls(host_ids, url_ids);
    end if;
end $$;

-- With `host_ids` null, the whole crawl, and hosts that it has yet to meet. To resume the last
-- host in scope is to resume the whole crawl. `keep_own` leaves paused the hosts that were paused by name. Returns the task.
create or replace function amp_start_pause(host_ids integer[], pause boolean, keep_own boolean = false) returns bigint
language plpgsql as $$
begin
    if not pause and (select paused from amp_crawl)
       and not exists (select from amp_host where paused and scope <> 'none' and id <> all (host_ids)) then
        host_ids := null;
    end if;
    update amp_crawl set paused = pause where host_ids is null;
    return amp_start_task('pause', host_ids, jsonb_build_object('pause', pause, 'keep_own', keep_own or pause and host_ids is null));
end $$;

create or replace function amp_pause_hosts(host_ids integer[], pause boolean, keep_own boolean = false) returns void
language plpgsql as $$
begin
    if keep_own then
        update amp_host set paused = pause where id = any (host_ids) and paused <> pause and not has_own_pause;
    else
        update amp_host set paused = pause, has_own_pause = pause where id = any (host_ids) and (paused, has_own_pause) <> (pause, pause);
    end if;
    perform amp_revoke_leases(host_ids) where pause;
    perform amp_notify_stage('download');
end $$;

-- Queues again those of these URLs that a retry or a recrawl is for, and gives their hosts a fresh chance, once each.
-- A retry is for `reasons`, or else every failure, with `statuses`; a recrawl for what was requested `older_than` ago.
create or replace function amp_requeue_for_task(inout task amp_task, host_ids integer[], url_ids bigint[])
language plpgsql as $$
declare
    rules jsonb := amp_rules();
    reasons text[] := amp_texts(task.arguments -> 'reasons');
    statuses integer[] := amp_texts(task.arguments -> 'statuses');
    before timestamptz := task.started_at - amp_seconds(coalesce((task.arguments ->> 'older_than')::float8, 0));
    due record;
begin
    select array_agg(u.host_id) as hosts, array_agg(u.id) as ids,
           array_agg(distinct u.host_id) filter (where u.host_id > task.forgiven_host) as unforgiven
    into due from unnest(host_ids, url_ids) k (host_id, id), amp_url_at(k.host_id, k.id) u, amp_host_at(k.host_id) h
    where k.id <= (task.arguments -> 'last_url')::bigint and case task.kind
        when 'retry' then u.reason <> 'off_scope' and coalesce(u.reason = any (reasons), u.state = 'failed')
                          and (statuses is null or u.status = any (statuses))
        else (amp_is_done(u.state, u.reason, u.version) or u.reason = 'robots') and (u.fetched_at > before) is not true
             and amp_is_wanted(rules, h.scope, h.id, u.role, u.url) end;
    perform amp_requeue(due.hosts, due.ids, afresh => true);
    task.changed := task.changed + coalesce(cardinality(due.ids), 0);
    if due.unforgiven is not null then
        if task.kind = 'recrawl' or 'robots' = any (reasons) then
            delete from amp_robots where host_id = any (due.unforgiven);
        end if;
        perform amp_clear_host_failures(due.unforgiven);
        task.forgiven_host := (select max(id) from unnest(due.unforgiven) id);
    end if;
end $$;

-- The URLs that match all that is given, and those that redirect to them.
create or replace function amp_select_urls(urls text[], host_ids integer[], pattern text)
returns table (host_id integer, id bigint) language sql stable as $$
    with recursive chosen as (
        select host_id, id from amp_url
        where (urls is null or url = any (urls)) and (host_ids is null or host_id = any (host_ids))
          and (pattern is null or url ~* pattern)
        union select u.host_id, u.id from chosen c join amp_url u on u.redirect_id = c.id
    )
    select * from chosen
$$;

-- Starts to forget the URLs that amp_select_urls lists. Returns the task.
create or replace function amp_start_purge(urls text[], host_ids integer[], pattern text) returns bigint
language plpgsql as $$
declare
    task bigint;
begin
    -- A bad pattern must fail now, and not in every step.
    perform '' ~* pattern;
    task := amp_start_task('purge', case when urls is null then host_ids else '{}' end, jsonb_build_object('pattern', pattern));
    perform amp_extend_task(task, array_agg(u.host_id), array_agg(u.id)) from amp_url u
    where u.url = any (urls) and (host_ids is null or u.host_id = any (host_ids)) and (pattern is null or u.url ~* pattern);
    return task;
end $$;

-- A host that is purged whole also leaves the whitelist, or the next link to it would bring it all back.
create or replace function amp_purge_hosts(host_ids integer[]) returns void language plpgsql as $$
begin
    delete from amp_folder where host_id = any (host_ids);
    delete from amp_robots where host_id = any (host_ids);
    delete from amp_state where host_id = any (host_ids);
    delete from amp_parameter where host_id = any (host_ids);
    perform amp_forget_facets(host_ids);
    delete from amp_cookie where domain in (select (amp_sections(name, null))[2] from amp_host where id = any (host_ids));
    update amp_host set seed_name = null, trusted = false, seeded_over_http = false, revisited = false,
                        has_own_pause = false, paused = (select paused from amp_crawl where one)
    where id = any (host_ids);
    perform amp_scope_hosts(host_ids), amp_clear_host_failures(host_ids);
end $$;

-- Forgets URLs with every version of them, and leaves those that redirect to them to the task. Returns how many went.
create or replace function amp_purge_urls(task bigint, host_ids integer[], url_ids bigint[]) returns bigint
language plpgsql as $$
declare
    purged bigint;
    name text;
begin
    if exists (select from amp_alert_row where id > 0) then
        delete from amp_alert_row where id = any (array(
            select r.id from amp_alert_row r, json_each_text(r.data) c
            where c.value in (select u.url from unnest(host_ids, url_ids) k (host_id, id), amp_url_at(k.host_id, k.id) u) is true));
    end if;
    with url as (
        delete from amp_url where ctid = any (array(
            select place from unnest(host_ids, url_ids) k (host_id, id), amp_url_tid(k.host_id, k.id) place))
        returning host_id, id, due_at, amp_rank_of(urgent, priority) as rank,
                  amp_score_of((select ordering from amp_crawl where one), score, depth) as score
    ), queued as (
        delete from amp_queue q using url where (q.host_id, q.rank, q.score, q.url_id) = (url.host_id, url.rank, url.score, url.id)
    ), timer as (
        delete from amp_timer t using url where (t.host_id, t.due_at, t.url_id) = (url.host_id, url.due_at, url.id)
    )
    select count(*) into purged from url;
    insert into amp_orphan (hash)
    select distinct f.content_hash from unnest(host_ids, url_ids) k (host_id, id),
         lateral (select content_hash from amp_fetch where host_id = k.host_id and url_id = k.id offset 0) f
    where f.content_hash is not null;
    foreach name in array '{amp_fetch,amp_document,amp_link,amp_item,amp_rank,amp_search,amp_revisit,amp_finding,'
                          'amp_sighting,amp_item_change}'::text[] loop
        execute format('delete from %1$I where ctid = any (array(select x.ctid from unnest($1, $2) k (host_id, id),
                            lateral (select ctid from %1$I where host_id = k.host_id and url_id = k.id offset 0) x))', name)
        using host_ids, url_ids;
    end loop;
    delete from amp_variant where host_id = any (array(select distinct unnest(host_ids))) and url_id in (select unnest(url_ids)) is true;
    delete from amp_combination where host_id = any (array(select distinct unnest(host_ids))) and url_id in (select unnest(url_ids)) is true;
    perform amp_extend_task(task, array_agg(s.host_id), array_agg(s.id))
    from unnest(url_ids) k (id), lateral (select host_id, id from amp_url where redirect_id = k.id offset 0) s;
    perform amp_revoke_leases(host_ids);
    return purged;
end $$;
