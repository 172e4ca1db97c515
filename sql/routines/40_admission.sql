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
    mark bigint
);

-- Passes the depth of these URLs on to all that they lead to, where that is an improvement.
create or replace function amp_deepen(host_ids integer[], url_ids bigint[]) returns void language plpgsql as $$
declare
    sources bigint[];
    source_hosts integer[];
    depths integer[];
begin
    if not exists (select from amp_crawl c, jsonb_each(c.rules) s where c.one and s.value ? 'max_depth') then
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
        set depth = n.depth, found_on_host = n.source_host, found_on_id = n.source_id,
            state = case when u.reason = 'too_deep' then 'queued' else u.state end, reason = nullif(u.reason, 'too_deep')
        from unnest(host_ids, url_ids, depths, source_hosts, sources) n (host_id, id, depth, source_host, source_id),
             amp_url_tid(n.host_id, n.id) place
        where u.ctid = place and n.depth < u.depth;
    end loop;
end $$;

-- Whether an offer that nothing refuses overturns the reason for which its URL was skipped.
create or replace function amp_overturns(reason text, role text) returns boolean language sql immutable
return coalesce(reason = any ('{off_scope,filtered,too_deep,trap,duplicate,nofollow}')
                or reason = 'mime_type' and role = 'sitemap', false);

-- Records offers, no two for one URL, whose hosts the caller has locked. Returns each one's id.
create or replace function amp_admit(host_ids integer[], offers amp_offer[], out url_ids bigint[], out added integer)
language plpgsql as $$
declare
    better integer[];
    reopened boolean[];
    roles text[];
    nearer_hosts integer[];
    nearer bigint[];
begin
    with offer as materialized (
        select o.*, h.id as host_id, coalesce(u.id, nextval('amp_url_id')) as id, u.id is null as is_new,
               u.reason as old_reason,
               o.depth < u.depth or o.in_sitemap > u.in_sitemap or o.seed > u.seed as tells_more,
               amp_in_scope(h.scope, h.id, o.role, o.url) as inside
        from unnest(offers) with ordinality o
        cross join amp_host_at(host_ids[o.site]) h
        left join lateral (select * from amp_url u where u.url = o.url offset 0) u on true
    ), judged as not materialized (
        select *, case when inside or role = 'probe' then reason else 'off_scope' end as verdict,
               case when role = 'probe' and inside then 'page' else role end as given_role
        from offer
    ), inserted as (
        insert into amp_url (id, host_id, url, depth, role, state, reason, found_on_host, found_on_id,
                             seed, guessed, in_sitemap, hops, streak, mark)
        select id, host_id, url, depth, given_role, case when verdict is null then 'queued' else 'skipped' end, verdict,
               found_on_host, found_on_id, seed, guessed, in_sitemap, hops, streak, mark
        from judged where is_new returning 1
    )
    select array_agg(id), count(*) filter (where is_new),
           array_agg(ordinality) filter (where tells_more or reopen), array_agg(reopen) filter (where tells_more or reopen),
           array_agg(given_role) filter (where tells_more or reopen)
    into url_ids, added, better, reopened, roles
    from (select *, verdict is null and amp_overturns(old_reason, role) as reopen from judged) j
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
                state = case when o.reopen then 'queued' else u.state end,
                reason = case when not o.reopen then u.reason end, detail = case when not o.reopen then u.detail end,
                role = case when o.reopen and u.role <> 'sitemap' then o.given_role else u.role end
            from offer o, amp_url_tid(o.host_id, o.id) place where u.ctid = place
            returning u.host_id, u.id, u.attempts
        )
        select array_agg(host_id), array_agg(id) into nearer_hosts, nearer from updated where attempts > 0;
        if nearer is not null then
            perform amp_deepen(nearer_hosts, nearer);
        end if;
    end if;
end $$;

-- Forgets what went wrong on these hosts, so that they get a fresh chance.
create or replace function amp_forgive(host_ids integer[]) returns void language plpgsql as $$
begin
    update amp_host set trouble = 0, backoff = 0, gave_up_at = null, gave_up_reason = null, gave_up_detail = null
    where id = any (host_ids);
    delete from amp_robots where host_id = any (host_ids) and body is null;
    update amp_crawl set epoch = epoch + 1 where one;
end $$;

-- Returns how many of the seeds are new. `folders` has one of the offers from each folder.
create or replace function amp_seed(sites amp_site[], offers amp_offer[], folders amp_offer[]) returns integer language plpgsql as $$
declare
    host_ids integer[];
    admitted record;
    barren integer[];
begin
    perform pg_advisory_xact_lock(amp_locks(), 0);
    host_ids := amp_lock_hosts(sites, '{}');
    perform amp_whitelist(array_agg(host_ids[s.site]), array_agg(s.url), null) from unnest(folders) s;

    -- A bare host name that an earlier run found to speak only http.
    if exists (select from unnest(offers) o where o.guessed) then
        offers := array(
            select o from unnest(offers) o
            left join lateral (select true as known from amp_url u
                               where o.guessed and u.url = 'http' || substr(o.url, 6) and u.seed offset 0) twin on true
            where twin.known is null);
    end if;
    admitted := amp_admit(host_ids, offers);

    -- Seeding a site again that gave nothing the first time means "try again".
    barren := array(select h.id from unnest(host_ids) s (id), amp_host_at(s.id) h where h.queued = 0 and h.pages = 0);
    if cardinality(barren) > 0 then
        delete from amp_robots where host_id = any (barren);
        perform amp_forgive(barren);
        update amp_url set state = 'queued', reason = null, detail = null, tries = 0, strikes = 0
        where host_id = any (barren) and seed and (state = 'failed' or reason = 'robots');
    end if;
    update amp_crawl set seeded_at = now() where one and seeded_at is null;
    return admitted.added;
end $$;
