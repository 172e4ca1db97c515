-- Storing what a downloader brings back.

drop type if exists amp_new_body, amp_result cascade;
create type amp_new_body as (hash bytea, size integer, dictionary_id integer, frame bytea);

create type amp_result as (
    host_id integer,
    url_id bigint,
    state text,
    reason text,
    detail text,
    role text,
    duration_ms integer,         -- null if no request was made
    age double precision,        -- seconds since the request started
    status integer,
    size integer,
    content_hash bytea,
    content_type text,
    head text,
    retry_in double precision,
    redirect integer,            -- the target's place among the offers
    job integer,                 -- results with the same number are parsed together
    unchanged boolean,           -- the current version is still right
    score bigint,                -- its place in the order, if it was claimed to be given one
    rendered boolean
);

create or replace function amp_store_bodies(bodies amp_new_body[]) returns void language plpgsql as $$
declare
    sizes record;
begin
    if exists (select from amp_orphan where id > 0) then
        delete from amp_orphan where hash = any (array(select hash from unnest(bodies)));
    end if;
    if exists (select from amp_damaged_body where hash > '') then
        perform amp_drop_damaged_bodies(array(select hash from unnest(bodies)));
    end if;
    with stored as (
        insert into amp_body (hash, size, dictionary_id, frame) select hash, size, dictionary_id, frame from unnest(bodies)
        on conflict do nothing returning size, amp_stored_size(frame) as stored
    )
    select coalesce(sum(size), 0) as raw, coalesce(sum(stored), 0) as stored into sizes from stored;
    perform amp_add_counts(body_bytes => sizes.raw, stored_bytes => sizes.stored);
end $$;

-- `same_rules` is false if the rules changed meanwhile; verdicts reached with no request are then void.
-- So are those on a host whose lease was revoked.
create or replace function amp_store_results(results amp_result[], target_hosts integer[], target_ids bigint[], same_rules boolean)
returns void language plpgsql as $$
declare
    stored record;
    revoked integer[] := array(select id from amp_host where revoked_from > 0 and revoked_from = worker_id);
begin
    with result as (
        select r.*, r.duration_ms is not null as requested, now() - amp_seconds(r.age) as fetched_at,
               (same_rules and r.host_id <> all (revoked) or r.state <> 'skipped' and r.duration_ms is not null)
               -- Its body may have come to be wanted while it was claimed.
               and not case when r.reason = 'mime_type' and r.role <> 'sitemap' or r.role = 'probe'
                            then (select case when r.role = 'probe' then u.role <> 'probe' else u.needed or u.parser is not null end
                                  from amp_url_at(r.host_id, r.url_id) u)
                            else false end as stands
        from unnest(results) r
    ), updated as (
        update amp_url u
        set state = case when r.stands then r.state else 'queued' end,
            reason = case when r.stands and r.state <> 'queued' then r.reason end,
            detail = case when r.requested or r.reason is not null then r.detail else u.detail end,
            role = case when r.role = 'sitemap' then r.role else u.role end,
            rounds = u.rounds + (r.requested and r.state <> 'queued')::integer,
            urgent = u.urgent and r.state = 'queued', deadline = case when r.state = 'queued' then u.deadline end,
            score = case when r.stands then coalesce(r.score, u.score) else u.score end,
            attempts = u.attempts + r.requested::integer,
            tries = case when r.state = 'queued' then u.tries + (r.retry_in is not null)::integer else 0 end,
            strikes = case when r.requested then 0 else u.strikes end,
            due_at = case when r.state = 'queued' then greatest(now() + amp_seconds(r.retry_in), u.due_at) end,
            status = case when r.requested or r.state = 'failed' then r.status else u.status end,
            fetched_at = coalesce(r.fetched_at, u.fetched_at),
            refused_at = case when r.stands and not r.requested and r.state <> 'queued' then now() else u.refused_at end,
            redirect_host = case when r.requested or r.stands and r.redirect is not null then target_hosts[r.redirect] else u.redirect_host end,
            redirect_id = case when r.requested or r.stands and r.redirect is not null then target_ids[r.redirect] else u.redirect_id end,
            version = case when r.unchanged or not r.requested then u.version
                           when r.content_hash is not null and r.role in ('page', 'asset') then u.attempts + 1
                           when r.status in (404, 410) or r.redirect is not null then null
                           else u.version end
        from result r, amp_url_tid(r.host_id, r.url_id) place where u.ctid = place
        returning r.*, u.attempts, u.version
    ), attempt as (
        insert into amp_fetch (host_id, url_id, attempt, fetched_at, duration_ms, status, size, content_hash,
                               content_type, reason, detail, head, rendered, version, gone)
        select host_id, url_id, attempts, fetched_at, duration_ms, status, size, content_hash,
               content_type, reason, detail, head, rendered, version,
               attempts > 1 and version is null and (
                   select f.version is not null from amp_fetch f
                   where f.host_id = u.host_id and f.url_id = u.url_id and f.attempt = u.attempts - 1) is true
        from updated u where requested
        returning host_id, url_id, attempt, gone
    ), job as (
        insert into amp_job (bytes, host_ids, url_ids, attempts)
        select sum(size), array_agg(host_id), array_agg(url_id), array_agg(attempts)
        from updated where job is not null group by job order by job
    ), unlinked as (
        delete from amp_link where ctid = any (array(
            select l.ctid from updated u,
                 lateral (select ctid from amp_link where host_id = u.host_id and url_id = u.url_id offset 0) l
            where u.attempts > 1 and u.version is null))
    )
    select (select count(job) from updated) as unparsed,
           array_agg(host_id) as host_ids, array_agg(url_id) as url_ids, array_agg(attempt) as attempts
    into stored from attempt where gone;
    if stored.unparsed > 0 then
        perform amp_add_counts(unparsed => stored.unparsed), amp_notify_stage('parse');
    end if;
    if (select revisiting from amp_crawl where one) then
        perform amp_plan_revisits(array_agg(host_id), array_agg(url_id), 1.25)
        from unnest(results) where duration_ms is not null and state <> 'queued';
    end if;
    if stored.url_ids is not null then
        perform amp_publish_changes(stored.host_ids, stored.url_ids, stored.attempts);
        perform amp_compare_items(array(select (k.*, null, null, null, null)::amp_parse
                                        from unnest(stored.host_ids, stored.url_ids, stored.attempts) k))
        where exists (select from amp_item where host_id > 0);
    end if;
end $$;

-- Follows a redirect that was just stored. A loop is gone round twice, since the first round may
-- have set the cookie that ends it. After that, it and all that lead into it have failed. If the loop goes
-- through a URL that was rewritten and not fetched, the site insists on that one. A redirect that was asked for again
-- does not go by what was seen of a loop before, since that may have been mended.
create or replace function amp_check_redirect(host integer, url_id bigint) returns void language plpgsql as $$
declare
    start amp_url := (select u from amp_url_at(host, url_id) u);
    u amp_url := start;
    seen bigint[] := '{}';
    hosts integer[];
    rewritten amp_url;
begin
    while u.redirect_id is not null and (u.state = 'fetched' or u.reason = 'duplicate') and u.id <> all (seen)
          and cardinality(seen) < 50 loop
        seen := seen || u.id;
        if u.state = 'skipped' then
            rewritten := u;
        end if;
        u := (select t from amp_url_at(u.redirect_host, u.redirect_id) t);
    end loop;
    if rewritten.id is not null then
        perform amp_requeue(array[rewritten.host_id], array[rewritten.id], rejudge => true, insist => true)
        where u.id = start.id and not rewritten.insist;
        return;
    elsif u.id = start.id and u.state = 'fetched' then
        perform amp_requeue(array[host_id], array[id]) from amp_url_at(start.redirect_host, start.redirect_id) where attempts < 2;
        if found then
            return;
        end if;
    elsif u.reason is distinct from 'redirect_loop' then
        return;
    elsif u.id <> start.id and start.attempts > 1 then
        perform amp_lock_hosts('{}', array[u.host_id]);
        perform amp_requeue(array[u.host_id], array[u.id]);
        return;
    end if;

    with recursive doomed (host_id, id) as (
        values (host, url_id)
        union
        select s.* from doomed d, lateral (select host_id, id from amp_url where redirect_id = d.id offset 0) s
    )
    select array_agg(host_id), array_agg(id) into hosts, seen from doomed;
    perform amp_lock_hosts('{}', hosts);
    update amp_url x
    set state = 'failed', reason = 'redirect_loop', detail = coalesce(u.detail, 'its redirects lead in a circle')
    from unnest(hosts, seen) d (host_id, id), amp_url_tid(d.host_id, d.id) place
    where x.ctid = place and x.state = 'fetched';
end $$;

-- The URL at which too long a chain of redirects was cut gets a fresh start, once nothing redirects to it any more.
create or replace function amp_reopen_chain_ends(host_ids integer[], url_ids bigint[]) returns void language plpgsql as $$
begin
    select array_agg(u.host_id), array_agg(u.id) into host_ids, url_ids
    from (select distinct * from unnest(host_ids, url_ids)) k (host_id, id), amp_url_at(k.host_id, k.id) u
    where u.reason = 'redirect_loop' and u.attempts = 0 and u.hops > 0
      and not exists (select from amp_url where redirect_id = u.id offset 0);
    if url_ids is not null then
        perform amp_lock_hosts('{}', host_ids);
        update amp_url u set hops = 0 from unnest(host_ids, url_ids) k (host_id, id), amp_url_tid(k.host_id, k.id) place
        where u.ctid = place;
        perform amp_requeue(host_ids, url_ids);
    end if;
end $$;

-- Lets a host in scope keep its sitemaps elsewhere, by its robots.txt or by a redirect. Returns the offers, with
-- those refused that the other host's own robots.txt names.
create or replace function amp_allow_sitemap_hosts(host_ids integer[], offers amp_offer[]) returns amp_offer[]
language plpgsql as $$
declare
    named record;
    offer amp_offer;
begin
    for named in select o.ordinality as n, h.scope from unnest(offers) with ordinality o, amp_host_at(o.found_on_host) h
                 where o.role = 'sitemap' and (h.scope = 'none' or host_ids[o.site] <> h.id) loop
        offer := offers[named.n];
        if named.scope <> 'none' then
            insert into amp_sitemap_host values (host_ids[offer.site], offer.found_on_host) on conflict do nothing;
        elsif offer.found_on_id is not null then
            insert into amp_sitemap_host
            select host_ids[offer.site], named_by from amp_sitemap_host where host_id = offer.found_on_host
            on conflict do nothing;
        else
            offer.reason := 'off_scope';
            offers[named.n] := offer;
        end if;
    end loop;
    return offers;
end $$;

-- A guess at a sitemap that found none leaves no trace. One that something has named meanwhile is no longer
-- a guess, and is fetched again like any URL. Returns the other results.
create or replace function amp_forget_wrong_guesses(results amp_result[]) returns amp_result[] language plpgsql as $$
declare
    wrong record;
begin
    select array_agg(u.id) as ids, array_agg(u.host_id) as hosts, array_agg(g.is_guess) as guesses into wrong
    from unnest(results) r, amp_url_at(r.host_id, r.url_id) u,
         lateral (values (u.guessed and not u.seed and u.attempts = 0)) g (is_guess)
    where r.reason is not null and (g.is_guess or r.reason = 'no_sitemap');
    if wrong.ids is null then
        return results;
    end if;
    delete from amp_url where ctid = any (array(
        select place from unnest(wrong.hosts, wrong.ids, wrong.guesses) w (host_id, id, is_guess),
                          amp_url_tid(w.host_id, w.id) place where w.is_guess));
    perform amp_requeue(wrong.hosts, wrong.ids);
    return array(select r from unnest(results) r where r.url_id <> all (wrong.ids));
end $$;

-- A sitemap turned out to be HTML. Links to it changed nothing meanwhile, so it now gets its turn as
-- a page; unless its name or its past says that it is a sitemap's place, and the HTML stands for an error.
create or replace function amp_requeue_as_page(host integer, url_id bigint) returns void language plpgsql as $$
begin
    update amp_url u
    set state = 'skipped', reason = 'off_scope', role = 'page', detail = null, depth = case when seed then 0 else 1 end, hops = 0
    where host_id = host and id = url_id and url !~* '\.(xml|gz|txt)(\?|$)'
      and not exists (select from amp_fetch f where f.host_id = host and f.url_id = u.id and f.content_hash is not null);
    if found then
        perform amp_requeue(array[host], array[url_id]) from amp_host_at(host) h, amp_url_at(host, url_id) u
        where amp_in_scope(h.scope, host, 'page', u.url);
    end if;
end $$;

-- A bare host name that does not answer over https becomes its http URL.
create or replace function amp_fall_back_to_http(host integer, url_id bigint) returns void language plpgsql as $$
begin
    update amp_url u set url = 'http' || substr(u.url, 6), guessed = false
    where host_id = host and id = url_id and guessed
      and not exists (select from amp_url twin where twin.url = 'http' || substr(u.url, 6));
    if found then
        perform amp_requeue(array[host], array[url_id]);
    end if;
end $$;
