-- How a URL enters the crawl: as an offer, from a seed, a link, a redirect or a sitemap.

drop type if exists amp_offer cascade;
create type amp_offer as (
    url text,
    site integer,      -- its host's place in the list that comes with the offers
    depth integer,
    reason text,       -- why the URL's own rules refuse it, if they do
    role text,         -- 'probe' is a page that is to be checked if it is out of scope
    found_on_host integer,
    found_on_id bigint,
    seed boolean,
    guessed boolean,
    in_sitemap boolean,
    hops integer,
    streak integer,
    mark bigint,
    needed boolean,    -- a page needs it to display, so it is an asset if it cannot be a page
    options text       -- JSON: see amp_apply_options
);

-- Shorter routes are passed on only while there is a limit.
create or replace function amp_limits_depth() returns boolean language sql stable
return (select jsonb_path_exists(rules, '$.*.max_depth') from amp_crawl where one);

-- Passes the depth of these URLs on to all that they lead to, where that is an improvement. What is
-- too much for one step is left to `task`, or to a new one.
create or replace function amp_lower_depths(host_ids integer[], url_ids bigint[], task bigint = null) returns void
language plpgsql as $$
declare
    lowered integer := 0;
    sources bigint[];
    source_hosts integer[];
    depths integer[];
begin
    if not amp_limits_depth() then
        return;
    end if;
    loop
        select array_agg(host_id), array_agg(id), array_agg(depth), array_agg(source_host), array_agg(source_id)
        into host_ids, url_ids, depths, source_hosts, sources
        from (
            select distinct on (t.id) t.host_id, t.id, e.depth, s.host_id as source_host, s.id as source_id
            from unnest(host_ids, url_ids) k (host_id, id), amp_url_at(k.host_id, k.id) s,
                 lateral (
                     select l.host_id, l.id, s.depth + 1
                     from amp_link p, unnest(p.target_hosts, p.target_ids) l (host_id, id)
                     where p.host_id = s.host_id and p.url_id = s.id
                     union all select s.redirect_host, s.redirect_id, s.depth
                 ) e (host_id, id, depth),
                 amp_url_at(e.host_id, e.id) t
            where e.depth < t.depth order by t.id, e.depth
        ) nearer;
        exit when url_ids is null;
        perform amp_lock_hosts('{}', host_ids);
        update amp_url u
        set depth = n.depth, found_on_host = n.source_host, found_on_id = n.source_id
        from unnest(host_ids, url_ids, depths, source_hosts, sources) n (host_id, id, depth, source_host, source_id),
             amp_url_tid(n.host_id, n.id) place
        where u.ctid = place and n.depth < u.depth;
        perform amp_requeue(array_agg(u.host_id), array_agg(u.id))
        from unnest(host_ids, url_ids) n (host_id, id), amp_url_at(n.host_id, n.id) u where u.reason = 'too_deep';
        lowered := lowered + cardinality(url_ids);
        if lowered > amp_step_size() / 5 then
            perform amp_extend_task(coalesce(task, amp_start_task('depth', '{}', '{}', attended => false)), host_ids, url_ids);
            return;
        end if;
    end loop;
end $$;

-- Whether an offer that nothing refuses overturns the reason for which its URL was skipped.
create or replace function amp_offer_reopens(reason text, role text) returns boolean language sql immutable
return coalesce(reason = any ('{off_scope,filtered,too_deep,trap,duplicate,nofollow,action}')
                or reason = 'mime_type' and role = 'sitemap', false);

-- Gives URLs the options that came with their offers; a `modest` one replaces no meta. Returns how many that queues again.
create or replace function amp_apply_options(host_ids integer[], url_ids bigint[], options text[]) returns integer
language plpgsql as $$
declare
    counts record;
    onward record;
begin
    -- To fetch a redirect again is to fetch where it leads.
    with recursive hop (host_id, id, options) as (
        select u.redirect_host, u.redirect_id, (k.options::jsonb - 'post')::text
        from unnest(host_ids, url_ids, options) k (host_id, id, options), amp_url_at(k.host_id, k.id) u
        where k.options::jsonb ?| '{refresh,expires,max_fetches}' and u.redirect_id is not null
        union
        select u.redirect_host, u.redirect_id, hop.options from hop, amp_url_at(hop.host_id, hop.id) u
        where u.redirect_id is not null
    )
    select array_agg(hop.host_id) as hosts, array_agg(hop.id) as ids, array_agg(hop.options) as options into onward
    from hop where hop.id <> all (url_ids);
    if onward.ids is not null then
        perform amp_lock_hosts('{}', onward.hosts);
        host_ids := host_ids || onward.hosts;
        url_ids := url_ids || onward.ids;
        options := options || onward.options;
    end if;

    with given as materialized (
        select o.*, u.host_id, u.id, u.parser is null and o.parser is not null as gains_parser,
               (o.parser <> u.parser or o.meta is distinct from u.meta and o.meta is not null and o.modest is not true)
               as reads_anew, coalesce(
                   u.reason = 'expired' or u.reason = 'mime_type' and o.parser is not null
                   or amp_is_done(u.state, u.reason, u.version) and u.rounds < coalesce(o.max_fetches, 2147483647)
                      and (o.refresh or u.fetched_at <= now() - amp_seconds(o.expires)
                           or o.max_fetches is not null and o.expires is null),
                   false) as again
        from unnest(host_ids, url_ids, options) k (host_id, id, options), amp_url_at(k.host_id, k.id) u,
             jsonb_to_record(k.options::jsonb) o (
                 priority integer, urgent boolean, not_before timestamptz, deadline timestamptz,
                 expires double precision, refresh boolean, max_fetches integer, meta jsonb, parser text,
                 modest boolean, action boolean, post text)
        where k.options::jsonb - 'lastmod' <> '{}'
    ), updated as (
        update amp_url u
        set priority = coalesce(g.priority, u.priority), parser = coalesce(g.parser, u.parser),
            meta = coalesce(case when g.modest then u.meta end, g.meta, u.meta), post = coalesce(u.post, g.post),
            is_action = u.is_action or g.action is true and u.attempts = 0,
            urgent = (g.again or u.state = 'queued') and coalesce(g.urgent, u.urgent),
            deadline = case when g.again then g.deadline when u.state = 'queued' then coalesce(g.deadline, u.deadline) end,
            due_at = case when g.again or u.state = 'queued' then case
                when g.not_before > now() then least(g.not_before, g.deadline)
                when g.not_before is null and g.urgent is not true then u.due_at end end
        from given g, amp_url_tid(g.host_id, g.id) place where u.ctid = place
        returning u.host_id, u.id, u.version, g.again, g.gains_parser, g.reads_anew
    ), outdated as (
        update amp_document d set stale = true from updated u
        where u.reads_anew and not d.stale and d.ctid = (
            select ctid from amp_document where host_id = u.host_id and url_id = u.id and attempt = u.version)
    ), job as (
        insert into amp_job (bytes, host_ids, url_ids, attempts)
        select 0, array[host_id], array[id], array[version] from updated where gains_parser and version is not null
        returning 1
    )
    select array_agg(host_id) as host_ids, array_agg(id) as url_ids, count(*) as requeued, (select count(*) from job) as jobs
    into counts from updated where again;
    perform amp_requeue(counts.host_ids, counts.url_ids) where counts.requeued > 0;
    perform amp_add_counts(unparsed => counts.jobs) where counts.jobs > 0;

    if (select revisiting from amp_crawl where one) then
        insert into amp_revisit as r (host_id, url_id, lastmod)
        select k.host_id, k.id, k.options::jsonb ->> 'lastmod' from unnest(host_ids, url_ids, options) k (host_id, id, options)
        where k.options::jsonb ? 'lastmod'
        on conflict (host_id, url_id) do update
        set lastmod = excluded.lastmod, due_at = case when r.lastmod <> excluded.lastmod then now() else r.due_at end
        where r.lastmod is distinct from excluded.lastmod;
    end if;
    return counts.requeued;
end $$;

-- Records offers, no two for one URL, whose hosts the caller has locked. Returns each one's id,
-- and how many are new or were queued again by their options.
create or replace function amp_admit_offers(host_ids integer[], offers amp_offer[], out url_ids bigint[], out added integer)
language plpgsql as $$
declare
    better integer[];
    reopened boolean[];
    roles text[];
    nearer_hosts integer[];
    nearer bigint[];
    optioned integer[];
    jobs bigint;
begin
    with offer as materialized (
        select o.*, h.id as host_id, coalesce(u.id, nextval('amp_url_id')) as id, u.id is null as is_new,
               u.reason as old_reason, u.role as old_role,
               o.depth < u.depth or o.in_sitemap > u.in_sitemap or o.seed > u.seed or o.needed > u.needed
               or u.role = 'asset' and o.role <> 'asset' or u.guessed > (u.seed or o.guessed) as tells_more,
               amp_in_scope(h.scope, h.id, o.role, o.url) as inside
        from unnest(offers) with ordinality o
        cross join amp_host_at(host_ids[o.site]) h
        left join lateral (select * from amp_url u where u.url = o.url offset 0) u on true
    ), judged as not materialized (
        select *, case when needed then null when inside or role = 'probe' then reason else 'off_scope' end as verdict,
               case when needed and (reason is not null or not inside) then 'asset'
                    when role = 'probe' and inside then 'page' else role end as given_role
        from offer
    ), inserted as (
        insert into amp_url (id, host_id, url, depth, role, state, reason, found_on_host, found_on_id,
                             seed, guessed, in_sitemap, hops, streak, mark, needed)
        select id, host_id, url, depth, given_role, case when verdict is null then 'queued' else 'skipped' end, verdict,
               found_on_host, found_on_id, seed, guessed, in_sitemap, hops, streak, mark, needed
        from judged where is_new returning 1
    )
    select array_agg(id), count(*) filter (where is_new),
           array_agg(ordinality) filter (where tells_more or reopen), array_agg(reopen) filter (where tells_more or reopen),
           array_agg(case when verdict is null then given_role end) filter (where tells_more or reopen),
           array_agg(ordinality) filter (where options is not null)
    into url_ids, added, better, reopened, roles, optioned
    from (select *, coalesce(
              verdict is null and amp_offer_reopens(old_reason, role) or seed and old_reason = 'expired'
              or old_role = 'probe' and inside and verdict is null and given_role = 'page'
              or needed and (old_reason = any ('{mime_type,page_limit}') or old_role = 'probe'), false) as reopen
          from judged) j
    -- This runs the insert first, so that each row follows its look-up while the index page is in the CPU's cache.
    where (select count(*) from inserted) >= 0;

    if better is not null then
        with offer as (
            select b.*, (offers[b.n]).*, host_ids[(offers[b.n]).site] as host_id, url_ids[b.n] as id
            from unnest(better, reopened, roles) b (n, reopen, given_role)
        ), updated as (
            update amp_url u
            set depth = least(u.depth, o.depth), seed = u.seed or o.seed, in_sitemap = u.in_sitemap or o.in_sitemap,
                found_on_host = case when o.depth < u.depth then o.found_on_host else u.found_on_host end,
                found_on_id = case when o.depth < u.depth then o.found_on_id else u.found_on_id end,
                role = case when o.reopen and u.role <> 'sitemap' and (u.reason is distinct from 'mime_type' or not o.needed)
                                 or u.role = 'asset' and o.given_role = 'page' then o.given_role else u.role end,
                needed = u.needed or o.needed, guessed = u.guessed and (u.seed or o.guessed)
            from offer o, amp_url_tid(o.host_id, o.id) place where u.ctid = place
            returning u.host_id, u.id, u.attempts, u.version,
                      u.needed and u.role = 'page' and (select role from amp_url_at(u.host_id, u.id)) = 'asset' as promoted
        ), job as (
            -- It was read as an asset, whose links are not followed.
            insert into amp_job (bytes, host_ids, url_ids, attempts)
            select 0, array[host_id], array[id], array[version] from updated where promoted and version is not null
            returning 1
        )
        select array_agg(host_id), array_agg(id), (select count(*) from job) into nearer_hosts, nearer, jobs
        from updated where attempts > 0;
        perform amp_add_counts(unparsed => jobs) where jobs > 0;
        if true = any (reopened) then
            perform amp_requeue(array_agg(host_ids[(offers[b.n]).site]), array_agg(url_ids[b.n]), afresh => true, rejudge => true)
            from unnest(better, reopened) b (n, reopen) where b.reopen;
        end if;
        if nearer is not null then
            perform amp_lower_depths(nearer_hosts, nearer);
        end if;
    end if;
    if optioned is not null then
        select added + amp_apply_options(array_agg(host_ids[o.site]), array_agg(url_ids[o.ordinality]), array_agg(o.options))
        into added from unnest(offers) with ordinality o where o.options is not null;
    end if;
end $$;

-- Forgets what went wrong on these hosts, so that they get a fresh chance.
create or replace function amp_clear_host_failures(host_ids integer[]) returns void language plpgsql as $$
begin
    update amp_host set trouble = 0, backoff = 0, gave_up_at = null, gave_up_reason = null, gave_up_detail = null
    where id = any (host_ids);
    delete from amp_robots where host_id = any (host_ids) and body is null;
    delete from amp_sign_in
    where host_id = any (host_ids) and worker_id is null
       or result = 'refused' and account in (select account from amp_sign_in where host_id = any (host_ids));
    perform amp_revoke_leases(host_ids);
end $$;

-- While seeds are being added, the crawl is not complete. Behind a pooler no lock outlasts a
-- transaction, so there this holds for a while after each batch.
create or replace function amp_mark_seeding(begins boolean, pooled boolean) returns void language plpgsql as $$
begin
    if pooled then
        update amp_crawl set seeding_until = case when begins then now() + interval '30 seconds' end;
    elsif begins then
        perform pg_advisory_lock_shared(amp_lock_space(), -1);
    else
        perform pg_advisory_unlock_shared(amp_lock_space(), -1);
    end if;
end $$;

-- Returns how many of the seeds are new. `folders` has one of the offers from each folder.
create or replace function amp_add_seeds(sites amp_site[], offers amp_offer[], folders amp_offer[], seeder text) returns integer
language plpgsql as $$
declare
    host_ids integer[];
    admitted record;
    fruitless integer[];
begin
    perform pg_advisory_xact_lock_shared(amp_lock_space(), 0);
    host_ids := amp_lock_hosts(sites, '{}');
    if jsonb_path_exists(amp_rules(), '$.*.match_path ? (@ == true)') then
        folders := offers;
    end if;
    perform amp_whitelist_seeds(array_agg(host_ids[s.site]), array_agg(s.url), null) from unnest(folders) s;
    if seeder is not null then
        update amp_host set seeded_by = seeder where id = any (host_ids) and seeded_by is distinct from seeder;
        perform amp_pin_hosts(host_ids);
    end if;

    -- A bare host name that an earlier run found to speak only http.
    if exists (select from unnest(offers) o where o.guessed) then
        offers := array(
            select o from unnest(offers) o
            left join lateral (select true as known from amp_url u
                               where o.guessed and u.url = 'http' || substr(o.url, 6) and u.seed offset 0) twin on true
            where twin.known is null);
    end if;
    admitted := amp_admit_offers(host_ids, offers);
    perform amp_settle_folders(array(select host_ids[site] from unnest(offers)), admitted.url_ids);

    -- Seeding a site again that gave nothing the first time means "try again".
    fruitless := array(select h.id from unnest(host_ids) s (id), amp_host_at(s.id) h where h.queued = 0 and h.pages = 0);
    if cardinality(fruitless) > 0 then
        delete from amp_robots where host_id = any (fruitless);
        perform amp_clear_host_failures(fruitless);
        perform amp_requeue(array_agg(host_id), array_agg(id), afresh => true) from amp_url
        where host_id = any (fruitless) and seed and (state = 'failed' or reason in ('robots', 'private_address'));
    end if;
    update amp_crawl set seeded_at = now() where one and seeded_at is null;
    perform amp_mark_seeding(true, true) from amp_crawl where one and seeding_until is not null;
    return admitted.added;
end $$;
