-- Fetching pages again, and what changed between their versions.

-- How a version differs from the one before: 'new', 'changed', or null if not to a reader.
create or replace function amp_change_of(host integer, id bigint, version integer, digest bigint) returns text
language sql stable
return (
    select case when before.version is null then 'new' when d.digest is distinct from $4 then 'changed' end
    from amp_fetch before
    left join amp_document d on d.host_id = $1 and d.url_id = $2 and d.attempt = before.version
    where before.host_id = $1 and before.url_id = $2 and before.attempt = $3 - 1
);

-- The lock lasts until the commit, so a reader that sees a batch sees every batch before it.
create or replace function amp_publish_changes(host_ids integer[], url_ids bigint[], attempts integer[]) returns void
language plpgsql as $$
begin
    perform pg_advisory_xact_lock(amp_lock_space(), -3);
    insert into amp_feed (host_ids, url_ids, attempts) values (host_ids, url_ids, attempts);
end $$;

create or replace function changes_since(cursor bigint = 0, max_rows integer = null)
returns table (cursor bigint, url text, change text, changed_at timestamptz) language sql stable
begin atomic
    select c.* from (select * from amp_feed where id >= coalesce($1, 0) / 1000000 order by id) batch, lateral (
        select batch.id * 1000000 + k.n as cursor, u.url,
               case when f.gone then 'gone'
                    else (select change from amp_document d where d.host_id = u.host_id and d.url_id = u.id and d.attempt = f.attempt) end,
               f.fetched_at
        from unnest(batch.host_ids, batch.url_ids, batch.attempts) with ordinality k (host_id, id, attempt, n),
             lateral (select * from amp_url where host_id = k.host_id and id = k.id offset 0) u,
             lateral (select * from amp_fetch where host_id = k.host_id and url_id = k.id and attempt = k.attempt offset 0) f
        offset 0
    ) c
    where c.cursor > coalesce($1, 0) order by batch.id, c.cursor limit $2;
end;

-- Queues again what was fetched, or failed, before a time. Returns how many.
create or replace function amp_recrawl_urls(host_ids integer[], before timestamptz) returns bigint language plpgsql as $$
declare
    requeued record;
begin
    perform pg_advisory_xact_lock(amp_lock_space(), 0);
    select count(*) as urls, array_agg(distinct host_id) as hosts, array_agg(host_id) as host_ids, array_agg(u.id) as url_ids
    into requeued from amp_url u join amp_host h on h.id = host_id, amp_crawl c
    where (host_ids is null or host_id = any (host_ids))
      and (amp_is_done(state, reason, version) or reason = 'robots') and amp_is_wanted(c.rules, h.scope, h.id, role, url)
      and (fetched_at is null or fetched_at <= coalesce(before, 'infinity'));
    perform amp_requeue(requeued.host_ids, requeued.url_ids, afresh => true);
    delete from amp_robots where host_id = any (requeued.hosts);
    perform amp_clear_host_failures(requeued.hosts);
    return requeued.urls;
end $$;

-- Scales these URLs' share of revisit_after, between an eighth and all of it, and sets when they are due.
-- A sitemap always has the least, since it tells which pages to fetch sooner.
create or replace function amp_plan_revisits(host_ids integer[], url_ids bigint[], scale double precision) returns void
language plpgsql as $$
begin
    insert into amp_revisit (host_id, url_id, factor, due_at)
    select u.host_id, u.id, f.factor,
           coalesce(u.fetched_at, now()) + amp_seconds(f.factor * amp_rule(c.rules, h.name, h.seed_name, 'revisit_after')::float8)
    from unnest(host_ids, url_ids) k (host_id, id), amp_url_at(k.host_id, k.id) u, amp_host_at(k.host_id) h, amp_crawl c,
         lateral (select case when u.role = 'sitemap' then 0.125 else least(1, greatest(0.125, scale * coalesce(
                      (select factor from amp_revisit r where r.host_id = u.host_id and r.url_id = u.id), 1))) end) f (factor)
    where c.one
    on conflict (host_id, url_id) do update set factor = excluded.factor, due_at = excluded.due_at;
end $$;

create or replace function amp_revisit_due() returns void language plpgsql as $$
declare
    due record;
begin
    select array_agg(host_id) as host_ids, array_agg(url_id) as url_ids into due
    from (select * from amp_revisit where due_at <= now() order by due_at limit 2000) r;
    if due.url_ids is null then
        return;
    end if;
    perform amp_lock_hosts('{}', due.host_ids);
    with rung as (
        update amp_revisit r set due_at = null from unnest(due.host_ids, due.url_ids) k (host_id, id)
        where r.host_id = k.host_id and r.url_id = k.id and r.due_at <= now() returning r.host_id, r.url_id
    )
    select array_agg(u.host_id) as host_ids, array_agg(u.id) as url_ids into due
    from rung, amp_url_at(rung.host_id, rung.url_id) u, amp_host_at(rung.host_id) h
    where amp_is_done(u.state, u.reason, u.version)
      and amp_is_wanted((select rules from amp_crawl where one), h.scope, h.id, u.role, u.url);
    perform amp_requeue(due.host_ids, due.url_ids);
end $$;

-- Drops the bodies, text and items of versions that keep_history does not keep. That they were
-- fetched, and were a change, stays known. Returns how many went.
create or replace function amp_forget_history() returns bigint language plpgsql as $$
declare
    forgotten record;
begin
    perform pg_advisory_xact_lock(amp_lock_space(), 0);
    with version as (
        select f.host_id, f.url_id, f.attempt, amp_rule(c.rules, h.name, h.seed_name, 'keep_history') as keep,
               count(*) filter (where f.attempt <> u.version or u.version is null)
                   over (partition by f.url_id order by f.attempt desc) as age,
               (select min(fetched_at) from amp_fetch later where later.host_id = f.host_id and later.url_id = f.url_id
                and later.attempt > f.attempt and later.version is distinct from f.attempt) as ended_at
        from amp_url u join amp_fetch f on f.host_id = u.host_id and f.url_id = u.id
        join amp_host h on h.id = u.host_id, amp_crawl c
        where u.attempts > 1 and f.version = f.attempt and f.content_hash is not null
    ), old as (
        select * from version v
        where ended_at is not null
          and case when keep ~ '^\d+$' then age > keep::bigint when keep <> 'all' then ended_at < now() - keep::interval end
          and not exists (select from amp_job j where v.url_id = any (j.url_ids))
    ), attempt as (
        select f.ctid as place, f.content_hash from old join amp_fetch f using (host_id, url_id) where f.version = old.attempt
    ), unnamed as (update amp_fetch f set content_hash = null from attempt where f.ctid = place
    ), item as (delete from amp_item i using old where (i.host_id, i.url_id, i.attempt) = (old.host_id, old.url_id, old.attempt)
    ), document as (
        update amp_document d set (title, description, text) = (null, null, null) from old
        where (d.host_id, d.url_id, d.attempt) = (old.host_id, old.url_id, old.attempt)
    )
    select (select count(*) from old) as versions, array(select distinct content_hash from attempt) as hashes into forgotten;
    perform amp_drop_bodies(forgotten.hashes) where forgotten.versions > 0;
    return forgotten.versions;
end $$;
