-- Leasing hosts to downloaders, and claiming their URLs.

drop type if exists amp_report, amp_want cascade;
create type amp_report as (
    host_id integer,
    epoch integer,               -- when the host was leased
    release boolean,
    wait double precision,       -- seconds until its next request may start
    crawl_delay double precision,
    backoff double precision,
    trouble double precision,
    gave_up_reason text,
    gave_up_detail text,
    state text,                  -- JSON for amp_state, if that has changed
    needs_browser boolean,
    waits_for_address text       -- the address whose rate holds it back, if one does
);
create type amp_want as (host_id integer, urls integer, page_limit bigint);

create or replace function amp_cookies(host text) returns json language sql stable
return (select json_agg(line) from amp_cookie
        where domain = any (array(select array_to_string(labels[n:], '.')
                                  from string_to_array((amp_sections(host, null))[2], '.') labels,
                                       generate_subscripts(labels, 1) n)));

-- Takes a host's best `wanted` entries off its queue, or with none wanted its urgent ones. Entries
-- that have yet to be scored come many at a time, and no others with them. The caller holds its lock.
create or replace function amp_pop_queue(
    h amp_host, wanted integer, ordering text, out entries amp_queue[], out drained boolean
) language plpgsql as $$
declare
    last bigint[];
    upto bigint[] := case when wanted = 0 then '{-2147483648,9223372036854775807}' else '{2147483647,9223372036854775807}' end;
    first record;
    next_timer timestamptz := (select min(due_at) from amp_timer where host_id = h.id);
begin
    if next_timer <= now() then
        with rung as (delete from amp_timer where host_id = h.id and due_at <= now() returning url_id)
        update amp_url u set due_at = null
        from rung, amp_url_tid(h.id, rung.url_id) place where u.ctid = place and u.due_at <= now();
        next_timer := (select min(due_at) from amp_timer where host_id = h.id);
        h.head := (select head from amp_host where id = h.id);
    end if;

    if ordering = 'steered' then
        select rank, score into first from amp_queue
        where host_id = h.id and (rank, score, url_id) >= (h.head[1]::integer, h.head[2], h.head[3])
        order by rank, score, url_id limit 1;
        if first.score = -9223372036854775808 then
            upto := array[first.rank, first.score];
            wanted := 0;
        end if;
    end if;

    with popped as (
        delete from amp_queue where ctid = any (array(
            select ctid from amp_queue
            where host_id = h.id and (rank, score, url_id) >= (h.head[1]::integer, h.head[2], h.head[3])
              and (rank, score) <= (upto[1]::integer, upto[2])
            order by rank, score, url_id limit coalesce(nullif(wanted, 0), 1000)))
        returning amp_queue as entry, array[rank, score, url_id] as key
    )
    select array_agg(entry), count(*) < wanted, max(key) into entries, drained, last from popped;

    update amp_host set head = case when drained then null when last is null then array[-2147483647, -9223372036854775808, 0]
                                    else last end,
                        work_at = case when drained then next_timer else work_at end
    where id = h.id;
end $$;

-- The hash of a URL's current body and the last head that came with it, unless it is lost or needs parsing again.
create or replace function amp_stored_copy(host integer, id bigint, version integer) returns json language sql stable strict
return (select json_build_object('hash', encode(f.content_hash, 'hex'), 'head', f.head, 'rendered', f.rendered) from amp_fetch f
        where f.host_id = $1 and f.url_id = $2 and f.attempt >= $3 and f.content_hash is not null
          and (select not stale from amp_document d where d.host_id = $1 and d.url_id = $2 and d.attempt = $3)
          and exists (select from amp_body b where b.hash = f.content_hash offset 0)
          and not exists (select from amp_damaged_body b where b.hash = f.content_hash offset 0)
        order by f.attempt desc limit 1);

create or replace function amp_is_new_page(u amp_url) returns boolean language sql immutable
return u.state = 'queued' and u.version is null and u.role in ('page', 'sitemap');

-- The fields of Claim in model.py. Most URLs have the default in all but the first few.
create or replace function amp_claim_of(u amp_url, unscored boolean, due_at timestamptz) returns json
language sql stable
return case
    when u.attempts + u.strikes + u.hops + u.streak = 0 and u.priority = 0 and u.role = 'page' and u.mark is null
         and u.meta is null and u.parser is null and u.post is null and u.deadline is null
         and not (u.seed or u.guessed or u.urgent or u.needed or u.insist or u.is_action or unscored)
    then json_build_object('id', u.id, 'url', u.url, 'depth', u.depth)
    else json_build_object(
        'id', u.id, 'url', u.url, 'depth', u.depth, 'role', u.role, 'seed', u.seed, 'guessed', u.guessed, 'tries', u.tries,
        'strikes', u.strikes, 'hops', u.hops, 'streak', u.streak, 'mark', u.mark, 'attempts', u.attempts,
        'priority', u.priority, 'meta', u.meta, 'parser', u.parser, 'urgent', u.urgent, 'needed', u.needed,
        'insist', u.insist, 'is_action', u.is_action, 'post', u.post,
        'unscored', unscored, 'expired', u.deadline <= due_at,
        'stored_copy', amp_stored_copy(u.host_id, u.id, u.version))
end;

-- On a host that may store no more pages, skips those of the popped URLs that would be new ones. If there were any,
-- it also clears a stretch of the queue behind them, and the timers. So a recrawl never reads the host's other URLs.
create or replace function amp_skip_beyond_limit(host integer, popped amp_queue[], drained boolean, held bigint[])
returns void language plpgsql as $$
declare
    ids bigint[] := array(select url_id from unnest(popped) p, amp_url_at(host, p.url_id) u where amp_is_new_page(u));
    head bigint[] := (select h.head from amp_host h where id = host);
begin
    if cardinality(ids) = 0 and not drained then
        return;
    end if;
    with cleared as (
        delete from amp_queue where ctid = any (array(
            select q.ctid from (select ctid, url_id from amp_queue
                                where host_id = host and (rank, score, url_id) >= (head[1]::integer, head[2], head[3])
                                order by rank, score, url_id limit 3000) q, amp_url_at(host, q.url_id) u
            where amp_is_new_page(u)))
        returning url_id
    )
    select ids || array(select url_id from cleared) || array(select url_id from amp_timer where host_id = host) into ids;
    update amp_url u
    set state = case when needed then state else 'skipped' end, reason = case when not needed then 'page_limit' end,
        role = case when needed then 'asset' else role end, due_at = null
    from unnest(ids) k (id), amp_url_tid(host, k.id) place where u.ctid = place and amp_is_new_page(u) and u.id <> all (held);
end $$;

-- Returns {host id: {urls, drained, cookies, ignored}}. Each claim counts against the page limit until it
-- turns out not to be a page, so the limit is never passed and is reached if the site allows.
create or replace function amp_claim_urls(
    worker integer, wants amp_want[], page_limit bigint, inout held_hosts integer[], inout held bigint[], out claims json
) language plpgsql as $$
declare
    want amp_want;
    h amp_host;
    popped record;
    taken record;
    unfilled bigint;
    room bigint;
    wanted integer;
    is_full boolean;
    keys text[] := '{}';
    entries json[] := '{}';
    any_cookies boolean;
    ordering text;
begin
    if cardinality(wants) = 0 then
        return;
    end if;
    select exists (select from amp_cookie where domain >= ''), c.ordering into any_cookies, ordering from amp_crawl c where one;
    if page_limit is not null then
        perform pg_advisory_xact_lock(amp_lock_space(), -2);
        select page_limit - pages + assets,
               page_limit - pages + assets - cardinality(held)
               - (select coalesce(sum(cardinality(claimed_urls)), 0) from amp_worker where id > 0 and id <> worker)
        into unfilled, room from amp_totals;
    end if;

    foreach want in array wants loop
        select * into h from amp_host where id = want.host_id;
        continue when h.worker_id is distinct from worker or h.paused or h.work_at is null or h.work_at > now();
        is_full := coalesce(least(unfilled, want.page_limit - h.pages + h.assets) <= 0, false);
        if is_full then
            wanted := want.urls;
        else
            wanted := least(room, want.page_limit - h.pages + h.assets - cardinality(array_positions(held_hosts, h.id)));
            continue when wanted <= 0;
            wanted := least(wanted, want.urls);
        end if;

        popped := amp_pop_queue(h, wanted, ordering);
        if is_full then
            perform amp_skip_beyond_limit(h.id, popped.entries, popped.drained, held);
        end if;
        select array_agg(u.id) as ids,
               json_agg(amp_claim_of(u, p.score = -9223372036854775808, greatest(now(), h.next_fetch_at))
                        order by p.rank, p.score, u.id) as urls
        into taken
        from unnest(popped.entries) p, amp_url_at(h.id, p.url_id) u
        where u.state = 'queued' and u.due_at is null
          and (p.rank, p.score) = (amp_rank_of(u.urgent, u.priority), amp_score_of(ordering, u.score, u.depth))
          and u.id not in (select c.id from unnest(held_hosts, held) c (host_id, id) where c.host_id = h.id);

        if taken.ids is not null then
            held := held || taken.ids;
            held_hosts := held_hosts || array_fill(h.id, array[cardinality(taken.ids)]);
            room := room - cardinality(taken.ids);
        end if;
        keys := keys || h.id::text;
        entries := entries || json_build_object(
            'urls', taken.urls, 'drained', popped.drained, 'cookies', case when any_cookies then amp_cookies(h.name) end,
            'ignored', array(select name from amp_parameter where host_id = h.id and ignored));
    end loop;
    claims := (select json_object_agg(k, e) from unnest(keys, entries) c (k, e));
end $$;

-- Leases hosts that are due within a second, up to this worker's share of them. Those that need a
-- browser are for drivers, which leave the others to the downloaders if there are any.
create or replace function amp_lease_hosts(
    worker integer, holding integer, capacity integer, out share integer, out hosts json, out idle_rivals integer
) language plpgsql as $$
declare
    soon timestamptz := now() + interval '1 second';
    crew record;
begin
    select count(*) filter (where w.stage = me.stage) as peers, me.stage, me.instance,
           count(*) filter (where w.stage = me.stage and w.instance = me.instance) as fellows,
           case when me.stage = 'download' then '{false}' when bool_or(w.stage = 'download') then '{true}'
                else '{false,true}' end::boolean[] as takes
    into crew from amp_worker me, amp_worker w where me.id = worker and w.id > 0 group by me.stage, me.instance;
    share := capacity;
    idle_rivals := 0;
    if crew.peers > 1 then
        -- A pinned host is shared only among the workers of its instance.
        select least(capacity, ceil(count(*) filter (where instance is null)::real / crew.peers)
                               + ceil(count(instance)::real / greatest(crew.fellows, 1)))
        into share from (
            select instance from amp_host where worker_id is not null and needs_browser = any (crew.takes)
            union all (
                select instance from amp_host where work_at is not null and worker_id is null and not paused
                and greatest(work_at, next_fetch_at) <= soon and needs_browser = any (crew.takes)
                and (instance is null or instance = crew.instance) limit capacity * crew.peers)
        ) h where instance is null or instance = crew.instance;
        idle_rivals := (select count(*) from amp_worker w where id > 0 and id <> worker and stage = crew.stage
                        and not exists (select from amp_host where worker_id = w.id));
    end if;
    if not exists (select from amp_host where work_at is not null and worker_id is null and not paused
                   and greatest(work_at, next_fetch_at) <= soon) then
        return;
    end if;
    with due as materialized (
        select id from amp_host
        where work_at is not null and worker_id is null and not paused and greatest(work_at, next_fetch_at) <= soon
          and needs_browser = any (crew.takes) and (instance is null or instance = crew.instance)
        order by greatest(work_at, next_fetch_at) limit greatest(share - holding, 0)
        for no key update skip locked
    ), leased as (
        -- Each comes with its robots.txt, so it takes only some megabytes of those at a time.
        update amp_host set worker_id = worker where id = any (array(
            select id from (
                select id, sum(coalesce((select sum(octet_length(body)) from amp_robots where host_id = due.id), 0))
                           over (rows between unbounded preceding and 1 preceding) as bytes_before
                from due) sized
            where coalesce(bytes_before, 0) < 8000000))
        returning *
    )
    select json_agg(json_build_object(
        'id', h.id, 'name', h.name, 'seed_name', h.seed_name, 'trusted', h.trusted,
        'seeded_over_http', h.seeded_over_http, 'reached', h.fetched > 0,
        'wait', extract(epoch from h.next_fetch_at - clock_timestamp()), 'work_in', extract(epoch from h.work_at - now()),
        'backoff', h.backoff, 'trouble', h.trouble,
        'gave_up', case when h.gave_up_at > now() - interval '1 hour' then array[h.gave_up_reason, h.gave_up_detail] end,
        'robots', (select json_object_agg(scheme, json_build_object(
                       'age', extract(epoch from now() - fetched_at), 'failures', failures, 'text', body,
                       'reason', reason, 'detail', detail))
                   from amp_robots where host_id = h.id),
        'state', (select state from amp_state where host_id = h.id),
        'dictionary', (select json_build_array(id, encode(data, 'base64')) from amp_dictionary
                       where host_id = h.id and compacted_bodies is null order by id desc limit 1)))
    into hosts from leased h;
end $$;

create or replace function amp_store_report(worker integer, r amp_report, epoch integer) returns void
language plpgsql as $$
begin
    -- What the worker thinks of the host counts only if nobody has forgiven it since.
    update amp_host
    set worker_id = case when not r.release then worker end, crawl_delay = r.crawl_delay,
        waits_for_address = r.waits_for_address,
        next_fetch_at = clock_timestamp() + amp_seconds(r.wait), needs_browser = needs_browser or r.needs_browser and r.epoch = epoch,
        backoff = case when r.epoch = epoch then r.backoff else backoff end,
        trouble = case when r.epoch = epoch then r.trouble else trouble end,
        gave_up_reason = case when r.epoch = epoch then r.gave_up_reason else gave_up_reason end,
        gave_up_detail = case when r.epoch = epoch then r.gave_up_detail else gave_up_detail end,
        gave_up_at = case when r.epoch <> epoch then gave_up_at
                          when r.gave_up_reason is null then null
                          when gave_up_at > now() - interval '1 hour' then gave_up_at else now() end
    where id = r.host_id and worker_id = worker;
    if r.state is not null and r.epoch = epoch then
        insert into amp_state values (r.host_id, r.state::json) on conflict (host_id) do update set state = excluded.state;
    end if;
    if r.release then
        perform amp_notify_stage('download');
    end if;
end $$;
