-- A parser's two calls: claim stored bodies, and store what they say.

drop type if exists amp_parse, amp_link_part, amp_new_item cascade;
-- That a stored body was parsed, and what went wrong. If it is a page, a row for amp_document comes with it.
create type amp_parse as (
    host_id integer, url_id bigint, attempt integer,
    depth integer,               -- as the parser saw it
    reason text, detail text,
    earlier_items text           -- if the version before was read again, its records: [[extractor, data], …]
);
create type amp_new_item as (
    host_id integer, url_id bigint, attempt integer, position integer, extractor text, data text, unread text
);
create type amp_link_part as (
    host_id integer, url_id bigint, part integer,
    first integer, last integer, -- its stretch of the list of targets
    kinds text, anchors text
);

-- Looks only past the job `after`, so that the dead rows before it cost nothing.
create or replace function amp_claim_jobs(worker integer, after bigint, max_pages integer, max_bytes bigint)
returns table (
    job_id bigint, host_id integer, url_id bigint, attempt integer, url text, depth integer, role text, hops smallint,
    streak smallint, mark bigint, content_type text, head text, content_hash bytea, dictionary_id integer, frame bytea,
    status smallint, fetched_at timestamptz, is_current boolean, parser text, meta jsonb
) language plpgsql as $$
#variable_conflict use_column
declare
    job record;
    ids bigint[] := '{}';
begin
    while max_pages > 0 and max_bytes > 0 loop
        select id, strikes, bytes, cardinality(url_ids) as pages into job from amp_job
        where id > after and worker_id is null order by id limit 1 for update skip locked;
        exit when not found or job.strikes >= 2 and cardinality(ids) > 0;
        ids := ids || job.id;
        exit when job.strikes >= 2;
        after := job.id;
        max_pages := max_pages - job.pages;
        max_bytes := max_bytes - job.bytes;
    end loop;
    if cardinality(ids) = 0 then
        return;
    end if;

    update amp_worker set claimed_jobs = ids, expires_at = clock_timestamp() + lease where id = worker;
    if not found then
        perform amp_renew_lease(worker);
    end if;
    perform amp_skip_flush();
    -- A page that was purged meanwhile comes back with nulls, so that its job is still finished.
    return query
    with job as (update amp_job set worker_id = worker where id = any (ids) returning *)
    select job.id, p.host_id, p.url_id, p.attempt, u.url, u.depth, u.role, u.hops, u.streak, u.mark,
           f.content_type, f.head, f.content_hash, b.dictionary_id, b.frame,
           f.status, f.fetched_at, u.version is not distinct from p.attempt, u.parser, u.meta
    from job cross join unnest(job.host_ids, job.url_ids, job.attempts) p (host_id, url_id, attempt)
    left join amp_url_at(p.host_id, p.url_id) u on true
    left join lateral (select * from amp_fetch
                       where host_id = p.host_id and url_id = p.url_id and attempt = p.attempt offset 0) f on true
    left join lateral (select * from amp_body where hash = f.content_hash offset 0) b on true;
end $$;

-- Puts what was read again in place of what was read before. Whether that version was a change stays as it was.
create or replace function amp_replace_documents(documents amp_document[]) returns void language plpgsql as $$
declare
    d amp_document;
begin
    foreach d in array documents loop
        loop  -- Another parser may be replacing it too.
            delete from amp_document where host_id = d.host_id and url_id = d.url_id and attempt = d.attempt
            returning change into d.change;
            insert into amp_document select d.* on conflict do nothing;
            exit when found;
        end loop;
        delete from amp_item where host_id = d.host_id and url_id = d.url_id and attempt = d.attempt;
    end loop;
end $$;

-- Stores what a parser read. A target id below zero stands for the offer in that place.
-- It names no column of amp_document that it can do without, so that a new one needs no change here.
-- Returns the fields of ParseReceipt in db/records/parsing.py.
create or replace function amp_store_parses(
    parses amp_parse[], documents amp_document[], sites amp_site[], offers amp_offer[],
    parts amp_link_part[], target_hosts integer[], target_ids bigint[], items amp_new_item[], variants amp_new_variant[],
    listings amp_listing[] = '{}'
) returns json language plpgsql as $$
declare
    host_ids integer[];
    url_ids bigint[];
    later record;
    seen record;
    stored record;
    replaced boolean;
    telling json;
    compared amp_parse[];
begin
    -- What needs no lock comes first, so that parsers on one host overlap.
    for later in
        -- A parser that has read the version before again has already compared the two.
        select d.ordinality as n,
               case when d.change is null then amp_change_of(d.host_id, d.url_id, d.attempt, coalesce(d.watched_digest, d.digest))
                    else nullif(d.change, 'same') end as change
        from unnest(documents) with ordinality d where d.attempt > 1
    loop
        documents[later.n].change := later.change;
    end loop;
    if cardinality(items) > 0 or exists (select from amp_item where host_id > 0) then
        -- A version's records are compared once, when it is first read to its end.
        compared := array(
            select p from unnest(parses) p
            where (p.url_id, p.attempt) in (select url_id, attempt from unnest(documents) where not is_cut) is true
              and (p.attempt > 1 or (select revisited from amp_host_at(p.host_id)))
              and coalesce((select d.is_cut and p.attempt = (select version from amp_url_at(p.host_id, p.url_id))
                                   and exists (select from amp_whole_version_before(p.host_id, p.url_id, p.attempt))
                            from amp_document d where (d.host_id, d.url_id, d.attempt) = (p.host_id, p.url_id, p.attempt)), true));
    end if;
    with document as (
        insert into amp_document select * from unnest(documents) on conflict do nothing
        returning host_id, url_id, attempt, change
    )
    select array_agg(host_id) filter (where change is not null) as host_ids,
           array_agg(url_id) filter (where change is not null) as url_ids,
           array_agg(attempt) filter (where change is not null) as attempts,
           array_agg(host_id) filter (where change = 'changed') as changed_hosts,
           array_agg(url_id) filter (where change = 'changed') as changed,
           array_agg(url_id) as new_ids, array_agg(attempt) as new_attempts, count(*) as number
    into stored from document;
    replaced := stored.number < cardinality(documents);
    if replaced then
        perform amp_replace_documents(array(
            select d from unnest(documents) d
            where (d.url_id, d.attempt) not in (select * from unnest(stored.new_ids, stored.new_attempts))));
    end if;
    if cardinality(items) > 0 then
        insert into amp_item (host_id, url_id, attempt, position, extractor, data, unread)
        select host_id, url_id, attempt, position, extractor, data::jsonb, unread::jsonb from unnest(items);
    end if;

    host_ids := amp_lock_hosts(sites, array(select distinct host_id from unnest(parses)));
    if cardinality(offers) > 0 then
        url_ids := (amp_admit_offers(host_ids, offers)).url_ids;
        select array_agg(case when t.id < 0 then host_ids[t.host_id] else t.host_id end),
               array_agg(case when t.id < 0 then url_ids[-t.id] else t.id end)
        into target_hosts, target_ids from unnest(target_hosts, target_ids) t (host_id, id);
    end if;

    select array_agg(u.host_id) filter (where u.depth < d.depth) as nearer_hosts,
           array_agg(u.id) filter (where u.depth < d.depth) as nearer,
           array_agg(u.host_id) filter (where u.version = d.attempt) as current_hosts,
           array_agg(u.id) filter (where u.version = d.attempt) as current,
           bool_or(d.attempt > 1) as refetched, bool_or(d.reason is not null or u.reason is not null) as flawed,
           count(*) as known
    into seen from unnest(parses) d, amp_url_at(d.host_id, d.url_id) u;

    if seen.known < cardinality(parses) then
        -- Some were purged while they were being parsed.
        for later in select host_id, url_id from unnest(parses) d where not exists (select from amp_url_at(d.host_id, d.url_id)) loop
            delete from amp_document where host_id = later.host_id and url_id = later.url_id;
            delete from amp_item where host_id = later.host_id and url_id = later.url_id;
        end loop;
    end if;
    if seen.refetched or replaced then
        delete from amp_link where ctid = any (array(
            select l.ctid from unnest(seen.current_hosts, seen.current) d (host_id, url_id),
                 lateral (select ctid from amp_link where host_id = d.host_id and url_id = d.url_id offset 0) l));
    end if;
    insert into amp_link (host_id, url_id, part, target_hosts, target_ids, kinds, anchors)
    select p.host_id, p.url_id, p.part, target_hosts[p.first:p.last], target_ids[p.first:p.last], p.kinds, p.anchors
    from unnest(parts) p where p.url_id in (select unnest(seen.current)) is true;

    perform amp_queue_index(null, seen.current_hosts, seen.current) where exists (select from amp_product where name > '');
    if seen.flawed then
        update amp_url u set state = 'fetched', reason = d.reason, detail = d.detail
        from unnest(parses) d, amp_url_tid(d.host_id, d.url_id) place
        where u.ctid = place and (d.reason is not null or u.reason is not null) and d.attempt = coalesce(u.version, u.attempts)
          and (u.state = 'fetched' or u.reason = 'crashed' and u.attempts = d.attempt);
    end if;
    if seen.nearer is not null then
        perform amp_lower_depths(seen.nearer_hosts, seen.nearer);
    end if;
    if cardinality(variants) > 0 then
        telling := amp_weigh_parameters(variants);
    end if;
    if cardinality(listings) > 0 then
        perform amp_weigh_listings(listings);
    end if;
    if stored.changed is not null and (select revisiting from amp_crawl where one) then
        perform amp_plan_revisits(stored.changed_hosts, stored.changed, 0.4);
    end if;
    if stored.url_ids is not null then
        perform amp_publish_changes(stored.host_ids, stored.url_ids, stored.attempts);
    end if;
    if cardinality(compared) > 0 then
        perform amp_compare_items(compared);
    end if;
    return json_build_object('host_ids', host_ids, 'url_ids', url_ids, 'telling', telling);
end $$;

-- Stores what a parser read in the jobs that it holds. If the rules have changed meanwhile, it stores
-- nothing and gives the jobs back: the parser then reads the rules again.
create or replace function amp_finish_jobs(
    worker integer, known_epoch integer,
    parses amp_parse[], documents amp_document[], link_sites amp_site[], link_offers amp_offer[], parts amp_link_part[],
    target_hosts integer[], target_ids bigint[], items amp_new_item[], variants amp_new_variant[], listings amp_listing[]
) returns json language plpgsql as $$
declare
    epoch integer := amp_renew_lease(worker);
    jobs bigint[] := (select claimed_jobs from amp_worker where id = worker);
    finished bigint;
    parsed json;
begin
    update amp_worker set claimed_jobs = '{}' where id = worker;
    if epoch <> known_epoch then
        update amp_job set worker_id = null where id = any (jobs);
    else
        with job as (delete from amp_job where id = any (jobs) returning cardinality(url_ids) as pages)
        select coalesce(sum(pages), 0) into finished from job;
        perform amp_add_counts(unparsed => -finished);
        parsed := amp_store_parses(parses, documents, link_sites, link_offers, parts, target_hosts, target_ids, items, variants,
                                   listings);
    end if;
    return json_build_object('epoch', epoch, 'parsed', parsed);
end $$;

-- Queues these URLs to be parsed again: sitemaps, current versions and, with `history`, all others, but for
-- what the jobs up to `last_job` have. The caller holds their hosts' locks.
create or replace function amp_queue_reparse(hosts integer[], ids bigint[], history boolean, last_job bigint) returns bigint
language plpgsql as $$
declare
    queued bigint;
begin
    with version as (
        select f.host_id, f.url_id, f.attempt, f.size,
               (sum(greatest(f.size, 20000)) over (order by f.host_id, f.url_id, f.attempt))::bigint / 2000000 as batch
        from unnest(hosts, ids) k (host_id, id), amp_url_at(k.host_id, k.id) u,
             lateral (select * from amp_fetch where host_id = u.host_id and url_id = u.id offset 0) f
        where f.content_hash is not null
          and (f.attempt = u.version or history and f.attempt = f.version or u.role = 'sitemap' and f.attempt = u.attempts)
          and (f.url_id, f.attempt) not in (select unnest(url_ids), unnest(attempts) from amp_job
                                            where id <= last_job and host_ids && array(select distinct unnest(hosts)))
    ), job as (
        insert into amp_job (bytes, host_ids, url_ids, attempts)
        select sum(size), array_agg(host_id), array_agg(url_id), array_agg(attempt) from version group by batch order by batch
        returning cardinality(url_ids) as pages
    )
    select coalesce(sum(pages), 0) into queued from job;
    perform amp_add_counts(unparsed => queued), amp_notify_stage('parse');
    return queued;
end $$;
