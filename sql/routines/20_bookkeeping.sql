-- Three things follow from amp_url by themselves, once per statement, whoever writes it:
--   * the counters, of each host and of the crawl, agree with it;
--   * the index hears of a page that goes;
--   * a URL written in the state 'queued' is in amp_queue or amp_timer, and its host knows.
-- So to give a claim back is to update its row. The writer holds the host's lock.

drop type if exists amp_delta cascade;
create type amp_delta as (
    host_id integer, queued bigint, fetched bigint, failed bigint, skipped bigint, pages bigint, assets bigint,
    work_at timestamptz, head bigint[]
);

create or replace function amp_track_urls() returns trigger language plpgsql as $$
declare
    deltas amp_delta[] := '{}';
    d record;
    ordering text := (select c.ordering from amp_crawl c where one);
begin
    if tg_op <> 'DELETE' then
        with due as (
            insert into amp_queue (host_id, rank, score, url_id)
            select host_id, amp_rank_of(urgent, priority), amp_score_of(ordering, score, depth), id
            from new_rows where state = 'queued' and due_at is null
            on conflict do nothing
        ), later as (
            insert into amp_timer (host_id, due_at, url_id)
            select host_id, due_at, id from new_rows where state = 'queued' and due_at is not null
            on conflict do nothing
        )
        select array(
            select (host_id, count(*) filter (where state = 'queued'), count(*) filter (where state = 'fetched'),
                    count(*) filter (where state = 'failed'), count(*) filter (where state = 'skipped'),
                    count(version), count(version) filter (where role = 'asset'),
                    min(coalesce(due_at, now())) filter (where state = 'queued'),
                    min(array[amp_rank_of(urgent, priority), amp_score_of(ordering, score, depth), id])
                        filter (where state = 'queued' and due_at is null))::amp_delta
            from new_rows group by host_id)
        into deltas;
    end if;
    if tg_op <> 'INSERT' then
        deltas := deltas || array(
            select (host_id, -count(*) filter (where state = 'queued'), -count(*) filter (where state = 'fetched'),
                    -count(*) filter (where state = 'failed'), -count(*) filter (where state = 'skipped'),
                    -count(version), -count(version) filter (where role = 'asset'), null, null)::amp_delta
            from old_rows group by host_id);
    end if;
    if tg_op <> 'INSERT' and exists (select from amp_product where name > '') then
        if tg_op = 'DELETE' then
            perform amp_queue_index(null, array_agg(host_id), array_agg(id), removal => true) from old_rows where version is not null;
        else
            perform amp_queue_index(null, array_agg(host_id), array_agg(id), removal => true)
            from (select host_id, id from old_rows where version is not null
                  except select host_id, id from new_rows where version is not null) gone;
        end if;
    end if;
    if cardinality(deltas) = 0 then
        return null;
    end if;

    for d in
        select host_id, sum(queued)::bigint as queued, sum(fetched)::bigint as fetched, sum(failed)::bigint as failed,
               sum(skipped)::bigint as skipped, sum(pages)::bigint as pages, sum(assets)::bigint as assets,
               min(work_at) as work_at, min(head) as head
        from unnest(deltas) group by rollup (host_id) order by host_id
    loop
        if d.host_id is null then
            perform amp_add_counts(d.queued, d.fetched, d.failed, d.skipped, d.pages, assets => d.assets);
            if d.work_at is not null then
                perform amp_notify_stage('download');
            end if;
        elsif d.work_at is not null or (d.queued, d.fetched, d.failed, d.pages, d.assets) <> (0, 0, 0, 0, 0) then
            update amp_host h
            set queued = h.queued + d.queued, fetched = h.fetched + d.fetched, failed = h.failed + d.failed,
                pages = h.pages + d.pages, assets = h.assets + d.assets, head = least(h.head, d.head),
                work_at = case when h.queued + d.queued > 0 then least(h.work_at, d.work_at) end
            where h.id = d.host_id;
        end if;
    end loop;
    return null;
end $$;

create or replace trigger books_after_insert after insert on amp_url
referencing new table as new_rows for each statement execute function amp_track_urls();

create or replace trigger books_after_update after update on amp_url
referencing old table as old_rows new table as new_rows for each statement execute function amp_track_urls();

create or replace trigger books_after_delete after delete on amp_url
referencing old table as old_rows for each statement execute function amp_track_urls();

-- The one way back into the queue for URLs that have left it. The caller holds their hosts' locks.
--   afresh   forgets their failed attempts, their strikes and their deadline
--   rejudge  has the order and the URL policy look at them again
--   insist   fetches them as they are, and not the URL that stood in for them
--   urgent   puts them first on their host
create or replace function amp_requeue(
    host_ids integer[], url_ids bigint[],
    afresh boolean = false, rejudge boolean = false, insist boolean = false, urgent boolean = false
) returns void language plpgsql as $$
#variable_conflict use_variable
begin
    if url_ids is null then
        return;
    end if;
    update amp_host set revisited = true where not revisited and id = any (array(
        select distinct u.host_id from unnest(host_ids, url_ids) k (host_id, id), amp_url_at(k.host_id, k.id) u
        where u.version is not null));
    update amp_url u
    set state = 'queued', reason = null, detail = null, insist = u.insist or insist, urgent = u.urgent or urgent,
        tries = case when afresh then 0 else u.tries end, strikes = case when afresh then 0 else u.strikes end,
        deadline = case when not afresh then u.deadline end, score = case when not rejudge then u.score end,
        -- A duplicate points at its stand-in as a redirect does.
        redirect_id = case when not rejudge and u.reason is distinct from 'duplicate' then u.redirect_id end
    from unnest(host_ids, url_ids) k (host_id, id), amp_url_tid(k.host_id, k.id) place where u.ctid = place;
end $$;
