-- Fetching pages again, and what changed between their versions.

-- How a version differs from the one before: 'new', 'changed', or null if not to a reader.
-- If that one still waits for a parser, the last that was parsed stands in.
create or replace function amp_change_of(host integer, id bigint, version integer, digest bigint) returns text
language sql stable
return (
    select case when before.version is null then 'new' when coalesce(d.watched_digest, d.digest) is distinct from $4 then 'changed' end
    from amp_fetch before
    left join lateral (select digest, watched_digest from amp_document where host_id = $1 and url_id = $2 and attempt <= before.version
                       order by attempt desc limit 1) d on true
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

-- Scales these URLs' share of revisit_after, between an eighth and all of it, and sets when they are due.
-- A sitemap always has the least, since it tells which pages to fetch sooner.
create or replace function amp_plan_revisits(host_ids integer[], url_ids bigint[], scale double precision) returns void
language plpgsql as $$
declare
    rules jsonb := amp_rules();
begin
    insert into amp_revisit (host_id, url_id, factor, due_at)
    select u.host_id, u.id, f.factor,
           coalesce(u.fetched_at, now()) + amp_seconds(f.factor * amp_rule(rules, h.name, h.seed_name, 'revisit_after')::float8)
    from unnest(host_ids, url_ids) k (host_id, id), amp_url_at(k.host_id, k.id) u, amp_host_at(k.host_id) h,
         lateral (select case when u.role = 'sitemap' then 0.125 else least(1, greatest(0.125, scale * coalesce(
                      (select factor from amp_revisit r where r.host_id = u.host_id and r.url_id = u.id), 1))) end) f (factor)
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

-- Drops the bodies, text and items of those versions of these URLs that keep_history does not keep. That
-- they were fetched, and were a change, stays known. Returns how many went.
create or replace function amp_prune_versions(host_ids integer[], url_ids bigint[]) returns bigint language plpgsql as $$
declare
    rules jsonb := amp_rules();
    old record;
begin
    select array_agg(u.host_id) as hosts, array_agg(u.id) as ids, array_agg(v.attempt) as attempts into old
    from unnest(host_ids, url_ids) k (host_id, id), amp_url_at(k.host_id, k.id) u, amp_host_at(k.host_id) h,
         amp_rule(rules, h.name, h.seed_name, 'keep_history') keep, lateral (
             -- A version ends with the next attempt that brings another, or finds the page gone.
             select f.attempt, f.version = f.attempt and f.content_hash is not null as is_kept,
                    count(*) filter (where f.version = f.attempt and f.content_hash is not null
                                       and f.attempt is distinct from u.version) over newest_first as age,
                    lag(f.fetched_at) over newest_first as ended_at
             from amp_fetch f
             where u.attempts > 1 and keep <> 'all' and f.host_id = u.host_id and f.url_id = u.id
               and (f.version = f.attempt or f.version is null)
             window newest_first as (order by f.attempt desc)) v
    where v.is_kept and v.ended_at is not null
      and case when keep ~ '^\d+$' then v.age > keep::bigint when keep <> 'all' then v.ended_at < now() - keep::interval end;
    if old.ids is null then
        return 0;
    end if;

    select array_agg(v.host_id) as hosts, array_agg(v.id) as ids, array_agg(v.attempt) as attempts into old
    from unnest(old.hosts, old.ids, old.attempts) v (host_id, id, attempt)
    where v.id not in (select unnest(j.url_ids) from amp_job j where j.id > 0 and j.host_ids && array(select distinct unnest(old.hosts)));
    with attempt as (
        select f.* from (select host_id, id, array_agg(attempt) as versions
                         from unnest(old.hosts, old.ids, old.attempts) v (host_id, id, attempt) group by 1, 2) v,
             lateral (select ctid as place, content_hash from amp_fetch
                      where host_id = v.host_id and url_id = v.id and content_hash is not null
                        and version in (select unnest(v.versions)) is true offset 0) f
    ), unnamed as (update amp_fetch set content_hash = null where ctid = any (array(select place from attempt)))
    insert into amp_orphan (hash) select distinct content_hash from attempt;
    delete from amp_item where ctid = any (array(
        select x.ctid from unnest(old.hosts, old.ids, old.attempts) v (host_id, id, attempt),
             lateral (select ctid from amp_item where (host_id, url_id, attempt) = (v.host_id, v.id, v.attempt) offset 0) x));
    update amp_document set (title, description, text) = (null, null, null) where ctid = any (array(
        select x.ctid from unnest(old.hosts, old.ids, old.attempts) v (host_id, id, attempt),
             lateral (select ctid from amp_document where (host_id, url_id, attempt) = (v.host_id, v.id, v.attempt) offset 0) x));
    return coalesce(cardinality(old.ids), 0);
end $$;
