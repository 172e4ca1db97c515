-- What the user changes by hand. Each waits for the hand-overs in progress and holds off new ones.

-- Stores new rules, unless they changed since `known_epoch`, and queues again what was refused for
-- `reasons`. The downloader judges every URL before it requests it, so too many is harmless.
create or replace function amp_set_rules(
    known_epoch integer, new_rules jsonb, new_origins jsonb, rescope boolean, reasons text[], changed text[]
) returns boolean language plpgsql as $$
declare
    had_depths boolean := amp_limits_depth();
begin
    perform pg_advisory_xact_lock(amp_lock_space(), 0);
    update amp_crawl set rules = new_rules, origins = new_origins, epoch = epoch + 1 where one and epoch = known_epoch;
    if not found then
        return false;
    end if;
    update amp_crawl set revisiting = jsonb_path_exists(rules, '$.*.revisit_after ? (@ != null)'), ordering = case
        when jsonb_path_exists(rules, '$.*.url_policy ? (@ != null)') then 'steered'
        when coalesce(rules -> '' ->> 'download_preference', 'breadth') = 'breadth' then 'breadth'
        when rules -> '' ->> 'download_preference' = 'depth' then 'depth' else 'steered' end;
    perform amp_requeue(array_agg(host_id), array_agg(id), rejudge => true) from amp_url where reason = any (reasons);
    if changed && '{download_preference,url_policy}' then
        update amp_url set score = null where state = 'queued';
    end if;
    if 'max_depth' = any (changed) and not had_depths then
        perform amp_lower_depths(array_agg(host_id), array_agg(id)) from amp_url where attempts > 0 group by host_id;
    end if;
    if 'render' = any (changed) then
        update amp_host set needs_browser = false where needs_browser;
    end if;
    if 'revisit_after' = any (changed) then
        update amp_revisit set due_at = null;
        perform amp_plan_revisits(array_agg(host_id), array_agg(id), 1) from amp_url
        where amp_is_done(state, reason, version) and (select revisiting from amp_crawl) group by host_id;
    end if;
    if rescope then
        perform amp_update_scope(array(select id from amp_host where id > 0));
    end if;
    perform amp_notify_stage('download');
    return true;
end $$;

-- With `host_ids` null, the whole crawl, and hosts that it has yet to meet. To resume the last
-- host in scope is to resume the whole crawl.
create or replace function amp_pause_hosts(host_ids integer[], pause boolean) returns void language plpgsql as $$
begin
    perform pg_advisory_xact_lock(amp_lock_space(), 0);
    if not pause and (select paused from amp_crawl)
       and not exists (select from amp_host where paused and scope <> 'none' and id <> all (host_ids)) then
        host_ids := null;
    end if;
    update amp_host set paused = pause where paused <> pause and (host_ids is null or id = any (host_ids));
    update amp_crawl set epoch = epoch + 1, paused = case when host_ids is null then pause else paused end;
    perform amp_notify_stage('download');
end $$;

-- With no reasons, every failed URL. A null list matches all.
create or replace function amp_retry_urls(host_ids integer[], reasons text[], statuses integer[]) returns bigint
language plpgsql as $$
declare
    retried record;
begin
    perform pg_advisory_xact_lock(amp_lock_space(), 0);
    select count(*) as urls, array_agg(distinct host_id) as hosts, array_agg(host_id) as host_ids, array_agg(id) as url_ids
    into retried from amp_url
    where reason is not null and reason <> 'off_scope' and coalesce(reason = any (reasons), state = 'failed')
      and (host_ids is null or host_id = any (host_ids)) and (statuses is null or status = any (statuses));
    perform amp_requeue(retried.host_ids, retried.url_ids, afresh => true);
    if 'robots' = any (reasons) then
        delete from amp_robots where host_id = any (retried.hosts);
    end if;
    perform amp_clear_host_failures(retried.hosts);
    return retried.urls;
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

-- Forgets URLs, with every version of them and every body that only they named.
create or replace function amp_purge_urls(urls text[], host_ids integer[], pattern text) returns bigint
language plpgsql as $$
declare
    purged record;
begin
    perform pg_advisory_xact_lock(amp_lock_space(), 0);
    with url as (
        delete from amp_url u using amp_select_urls(urls, host_ids, pattern) s where u.host_id = s.host_id and u.id = s.id
        returning u.host_id, u.id
    ), attempt as (
        delete from amp_fetch x using url where x.host_id = url.host_id and x.url_id = url.id returning content_hash
    ), document as (delete from amp_document x using url where x.host_id = url.host_id and x.url_id = url.id
    ), link as (delete from amp_link x using url where x.host_id = url.host_id and x.url_id = url.id
    ), item as (delete from amp_item x using url where x.host_id = url.host_id and x.url_id = url.id
    ), rank as (delete from amp_rank x using url where x.host_id = url.host_id and x.url_id = url.id
    ), words as (delete from amp_search x using url where x.host_id = url.host_id and x.url_id = url.id
    ), revisit as (delete from amp_revisit x using url where x.host_id = url.host_id and x.url_id = url.id
    ), variant as (delete from amp_variant x using url where x.host_id = url.host_id and x.url_id = url.id
    ), combination as (delete from amp_combination x using url where x.host_id = url.host_id and x.url_id = url.id
    ), queued as (delete from amp_queue x using url where x.host_id = url.host_id and x.url_id = url.id
    ), timer as (delete from amp_timer x using url where x.host_id = url.host_id and x.url_id = url.id)
    select (select count(*) from url) as urls, array(select distinct content_hash from attempt) as hashes into purged;
    perform amp_drop_bodies(purged.hashes);

    -- A whole host also leaves the whitelist, or the next link to it would bring it all back.
    if urls is null and pattern is null then
        delete from amp_folder where host_id = any (host_ids);
        delete from amp_robots where host_id = any (host_ids);
        delete from amp_state where host_id = any (host_ids);
        delete from amp_parameter where host_id = any (host_ids);
        perform amp_forget_facets(host_ids);
        delete from amp_cookie where domain in (select (amp_sections(name, null))[2] from amp_host where id = any (host_ids));
        update amp_host set seed_name = null, trusted = false, seeded_over_http = false where id = any (host_ids);
        perform amp_update_scope(host_ids);
    end if;
    perform amp_clear_host_failures(host_ids);
    return purged.urls;
end $$;
