-- How records change. A record is known by its host, extractor and @key; with no key, by its page and position.
--
-- The transaction that stores a version compares its records with those of the version before, as the same code reads
-- both. A keyed record that joined or left the page may only have moved, and the other page may be parsed before or
-- after this one. So it is noted in amp_sighting, and *settled* once the crawl has nothing left to fetch or parse.
-- So is any record that left or joined while its page was partly read: it may only have been in the broken markup.

-- For each extractor that has a @key, the names of its fields. The built-in `offers` has the SKU, or else the name.
create or replace function amp_key_fields() returns jsonb language sql stable
return (select jsonb_object_agg(e.key, k.fields)
        from jsonb_each(nullif(amp_rules() -> '' -> 'extract', 'null')) e, lateral (
            select coalesce(to_jsonb(regexp_split_to_array(btrim(max(value) filter (where lower(key) = '@key')), '\s*,\s*')),
                            case when e.key = 'offers' and bool_and(lower(key) in ('match', 'each', '@follow')) is not false
                                 then '[["sku", "name"]]'::jsonb end)
            from jsonb_each_text(e.value)) k (fields)
        where k.fields is not null);

-- A part of a key is a field, or a field and its stand-in. A page's only record needs no stand-in, since the page tells
-- which it is. So a product that is renamed for a sale is still the same one.
create or replace function amp_key_of(fields jsonb, data jsonb, is_alone boolean) returns text language sql immutable strict
return (select string_agg(coalesce(value, ''), ', ' order by n)
        from jsonb_array_elements(fields) with ordinality f (part, n),
             coalesce(nullif(data ->> (part ->> 0), ''), case when not is_alone then data ->> (part ->> 1) end) value
        having bool_or(value <> ''));

-- The last version before an attempt that was read to its end, unless the page has been gone since.
create or replace function amp_whole_version_before(host integer, id bigint, attempt integer) returns setof amp_document
language sql stable rows 1 as $$
    select * from (select * from amp_document d where d.host_id = $1 and d.url_id = $2 and d.attempt < $3 and not d.is_cut
                   order by d.attempt desc limit 1) d
    where not exists (select from amp_fetch f
                      where f.host_id = $1 and f.url_id = $2 and f.attempt > d.attempt and f.attempt < $3 and f.gone offset 0)
$$;

-- The fields that differ. A missing value is SQL's null, since jsonb's would sort below every number. When a site is
-- redesigned and a selector mended, today's code finds nothing in the old body: then what was `stored` stands in.
create or replace function amp_changed_fields(before jsonb, after jsonb, stored jsonb)
returns table (field text, old jsonb, new jsonb) language sql immutable as $$
    select field, coalesce(old, was), new
    from (select jsonb_object_keys(record) from unnest(array[before, after]) record where jsonb_typeof(record) = 'object' group by 1) f (field),
         lateral (values (nullif(before -> field, 'null'), nullif(after -> field, 'null'), nullif(stored -> field, 'null'))) v (old, new, was)
    where case when old is null and was is not null then was <> new and jsonb_typeof(was) = jsonb_typeof(new)
               else before is not null and old is distinct from new end
$$;

-- Pairs each record that was there with the same record now, on its page or else anywhere on its host. Either may be
-- null. Pairs of equals are left out, and first, so that records which share a key may change places.
create or replace function amp_pair_sightings(sightings amp_sighting[], by_page boolean)
returns table (before amp_sighting, after amp_sighting) language sql immutable as $$
    with sighting as (
        select s, (s.host_id, case when by_page or s.key is null then s.url_id end, s.extractor, s.key,
                   case when s.key is null then s.position end)::text collate "C" as identity
        from unnest(sightings) s
    ), counted as (
        select *, count(*) over (partition by identity, (s).data, copy) as equals
        from (select *, row_number() over (partition by identity, (s).data, (s).is_present order by (s).position) as copy from sighting) c
    )
    select (array_agg(s) filter (where not (s).is_present))[1], (array_agg(s) filter (where (s).is_present))[1]
    from (select *, row_number() over (partition by identity, (s).is_present order by (s).url_id, (s).position) as nth
          from counted where equals = 1) differing
    group by identity, nth
$$;

-- What a record that has come held when it last went, if the same code read both. With no key, only a page's first is looked for.
create or replace function amp_record_that_went(s amp_sighting) returns jsonb language plpgsql stable as $$
declare
    went amp_item_change;
begin
    if s.key is not null then
        select * into went from amp_item_change c
        where c.host_id = s.host_id and md5(c.key) = md5(s.key) and c.key is not null and c.extractor = s.extractor
        order by c.cursor desc limit 1;
    elsif s.position = 1 then
        select * into went from amp_item_change c
        where (c.host_id, c.url_id, c.extractor, c.position) = (s.host_id, s.url_id, s.extractor, 1) and c.key is null
        order by c.cursor + 0 desc limit 1;
    end if;
    if went.change is distinct from 'gone' then
        return null;
    end if;
    return (select went.old
            from amp_whole_version_before(s.host_id, went.url_id, (
                select min(f.attempt) from amp_fetch f
                where (f.host_id, f.url_id) = (s.host_id, went.url_id) and f.fetched_at >= went.changed_at)) d
            where d.recipe = s.recipe);
end $$;

-- What a pair comes to, with no cursor yet. A record that is back is new, and has changed if it differs from what it was.
create or replace function amp_changes_between(before amp_sighting, after amp_sighting) returns setof amp_item_change
language sql stable as $$
    select null::bigint, after.url_id, after.seen_at, after.host_id, after.position, after.extractor, after.key, 'changed', f.*
    from amp_changed_fields(before.data, after.data, before.stored_data) f where before.recipe is not distinct from after.recipe
       and before.url_id is not null and after.url_id is not null
    union all
    select null, after.url_id, after.seen_at, after.host_id, after.position, after.extractor, after.key, 'new', null, null, after.data
    where before.url_id is null
    union all
    select null, after.url_id, after.seen_at, after.host_id, after.position, after.extractor, after.key, 'changed', f.*
    from amp_record_that_went(after) was, amp_changed_fields(was, after.data, null) f where before.url_id is null and was is not null
    union all
    select null, before.url_id, before.seen_at, before.host_id, before.position, before.extractor, before.key, 'gone', null, before.data, null
    where after.url_id is null and before.data is not null
$$;

-- A record that stands on several pages changes once. The lock is as in amp_publish_changes.
create or replace function amp_publish_item_changes(changes amp_item_change[]) returns void language plpgsql as $$
begin
    if cardinality(changes) = 0 then
        return;
    end if;
    perform pg_advisory_xact_lock(amp_lock_space(), -3);
    insert into amp_item_change
    select nextval('amp_item_cursor'), url_id, changed_at, host_id, position, extractor, key, change, field, old, new
    from (select *, row_number() over (partition by host_id, extractor, key, change, field, case when field is not null then array[old, new] end
                                       order by changed_at, position) as copy
          from unnest(changes)) c
    where key is null or copy = 1 and (
        select (last.field, last.old, last.new) is not distinct from (c.field, c.old, c.new) and last.url_id <> c.url_id
        from amp_item_change last
        where last.host_id = c.host_id and md5(last.key) = md5(c.key) and last.key is not null and last.extractor = c.extractor
          and (last.field = c.field or last.field is null)
        order by last.cursor desc limit 1) is not true
    order by changed_at, url_id, extractor, position, field nulls first;
end $$;

-- Compares what these attempts brought, a version that was read to its end or the news that the page is gone, with the
-- records that the page had before. The records of a host's first crawl are no change. The caller holds the hosts' locks.
create or replace function amp_compare_items(parses amp_parse[]) returns void language plpgsql as $$
declare
    keys jsonb := amp_key_fields();
    changes amp_item_change[];
begin
    with page as materialized (
        select p.host_id, p.url_id, p.attempt, f.fetched_at, before.attempt as before,
               (before.is_partly_read or d.is_partly_read) is true as is_partly_read,
               case when (before.recipe, before.reader) is distinct from (d.recipe, d.reader) then p.earlier_items::jsonb end as earlier,
               case when f.gone then before.recipe else d.recipe end as recipe
        from unnest(parses) p
        cross join lateral (select * from amp_fetch where (host_id, url_id, attempt) = (p.host_id, p.url_id, p.attempt) offset 0) f
        left join lateral (select * from amp_document where (host_id, url_id, attempt) = (p.host_id, p.url_id, p.attempt) offset 0) d on true
        left join amp_whole_version_before(p.host_id, p.url_id, p.attempt) before on true
        cross join lateral (select max(attempt) filter (where attempt < p.attempt), max(attempt) > p.attempt
                            from amp_fetch where (host_id, url_id) = (p.host_id, p.url_id) and gone) went (before, afterwards)
        -- Two versions may wait for parsers at once, as after a crash. One that a later has overtaken is left out.
        where went.afterwards is not true and not exists (
                  select from amp_document where (host_id, url_id) = (p.host_id, p.url_id) and attempt > p.attempt and not is_cut
                     and (url_id, attempt) not in (select url_id, attempt from unnest(parses)) offset 0)
          and case when before.attempt is not null
                   then (f.gone or p.earlier_items is not null or before.recipe is not distinct from d.recipe)
                        and (select content_hash is not null from amp_fetch  -- Else keep_history has dropped its records.
                             where (host_id, url_id, attempt) = (p.host_id, p.url_id, before.attempt))
                   -- It is new, unless it was there and could not be read.
                   else (went.before is not null or (select revisited from amp_host_at(p.host_id))) and not exists (
                       select from amp_document where (host_id, url_id) = (p.host_id, p.url_id)
                          and attempt > coalesce(went.before, 0) and attempt < p.attempt offset 0) end
    ), item as (
        select p.host_id, p.url_id, p.attempt, p.fetched_at, p.recipe, p.is_partly_read, i.*,
               amp_key_of(keys -> i.extractor, i.data,
                          count(*) over (partition by p.url_id, p.attempt, i.side, i.extractor) = 1) collate "C" as key
        from page p, lateral (
            select 'after' as side, extractor, position, data from amp_item where (host_id, url_id, attempt) = (p.host_id, p.url_id, p.attempt)
            union all
            select case when p.earlier is null then 'before' else 'stored' end, extractor, position, data
            from amp_item where (host_id, url_id, attempt) = (p.host_id, p.url_id, p.before)
            union all
            select 'before', e ->> 0, (row_number() over (partition by e ->> 0 order by n))::integer, e -> 1
            from jsonb_array_elements(p.earlier) with ordinality r (e, n)) i
    ), sighting as (
        select (url_id, fetched_at, now(), recipe, host_id, attempt, position, side = 'after', extractor, key,
                case when side <> 'stored' then data end, case when side <> 'after' then stored end)::amp_sighting as s,
               is_partly_read
        from (select *, bool_or(side = 'before') over record as is_read_again,
                     case when first_value(side) over record = 'stored' then first_value(data) over record end as stored
              from item
              window record as (partition by url_id, attempt, extractor, key, case when key is null then position end
                                order by side desc, position rows between unbounded preceding and unbounded following)) i
        where side <> 'stored' or not is_read_again
    ), pair as (
        select p.*, (before).url_id + (after).url_id is null
                    and (coalesce((before).key, (after).key) is not null or version.is_partly_read) as may_have_moved
        from (select array_agg(s) as sightings, bool_or(is_partly_read) as is_partly_read from sighting group by (s).url_id, (s).attempt) version,
             amp_pair_sightings(version.sightings, by_page => true) p
    ), noted as (
        insert into amp_sighting select (coalesce(before, after)).* from pair where may_have_moved
    )
    select array(select c from pair, amp_changes_between(before, after) c where not may_have_moved) into changes;
    perform amp_publish_item_changes(changes);
end $$;

-- The keyed records of these hosts, from the last version of each page that was read to its end. `is_unsure` if the page
-- is about to be fetched or has failed, but not for a week; or if that holds for a new page that it links to, which may be
-- the next of its listing. `revisit_after` is when it was last fetched, if a revisit is planned.
create or replace function amp_keyed_items(host_ids integer[], keys jsonb)
returns table (host_id integer, extractor text, key text, "position" integer, s amp_sighting, is_unsure boolean, revisit_after timestamptz)
language sql stable as $$
    with page as materialized (
        select u.host_id, u.id, u.fetched_at, d.attempt, d.recipe,
               case when u.state = 'queued' or u.id in (
                        select found_on_id from amp_url n
                        where n.host_id = any (host_ids) and n.version is null and n.role = 'page' and case n.state
                            when 'queued' then n.due_at is null or n.tries > 0
                            when 'failed' then n.rounds <= 1 and coalesce(n.status, 0) not in (404, 410)
                                               and greatest(n.fetched_at, n.refused_at) > now() - interval '7 days' end) then true
                    when u.state <> 'failed' and d.attempt = u.version then false
                    else (select max(fetched_at) > now() - interval '7 days' from amp_fetch f
                          where (f.host_id, f.url_id, f.version) = (u.host_id, u.id, d.attempt) and f.reason is null) end as is_unsure,
               (select u.fetched_at from amp_revisit r where (r.host_id, r.url_id) = (u.host_id, u.id) and r.due_at is not null) as revisit_after
        from amp_url u, amp_whole_version_before(u.host_id, u.id, u.version + 1) d
        where u.host_id = any (host_ids) and u.version is not null
    )
    select p.host_id, i.extractor, i.key, i.position,
           (p.id, p.fetched_at, null, p.recipe, p.host_id, p.attempt, i.position, false, i.extractor, i.key, i.data, null)::amp_sighting,
           p.is_unsure, p.revisit_after
    from page p, lateral (select *, amp_key_of(keys -> extractor, data, count(*) over (partition by extractor) = 1) as key from amp_item
                          where (host_id, url_id, attempt) = (p.host_id, p.id, p.attempt) and keys ? extractor offset 0) i
$$;

-- Says what became of the records that joined or left a page of these hosts before `cutoff`.
--   * One that left a page and joined another has moved, and its fields are compared.
--   * One that joined a page is new, unless another page has it. If that one is out of date, it has moved from there.
--   * One that left a page is gone, unless another has it. It waits while a page of its listing is out of date,
--     and for up to a week while its own page is partly read.
-- A page is out of date if it is unsure or, under `follow`, was last fetched before the sighting and will be revisited.
-- It is one statement, so that it sees no hand-over half done.
create or replace function amp_settle_hosts(host_ids integer[], follow boolean, cutoff timestamptz) returns void
language plpgsql set jit = off set work_mem = '64MB' set enable_nestloop = off set enable_hashjoin = on set enable_mergejoin = on as $$
declare
    changes amp_item_change[];
begin
    with taken as (
        delete from amp_sighting s
        where host_id = any (array(select unnest(host_ids) except select unnest(j.host_ids) from amp_job j where j.id > 0)) returning s
    ), pair as (
        select * from amp_pair_sightings(array(select s from taken), by_page => false)
    ), lone as (
        select coalesce(before, after) as s, count(*) over (partition by (after).host_id, (after).extractor, (after).key) as arrivals
        from pair where (before).url_id + (after).url_id is null
    ), item as (
        select * from amp_keyed_items(array(select distinct (s).host_id from lone), amp_key_fields())
    ), listing as (
        select host_id, extractor, bool_or(is_unsure) as is_unsure, min(revisit_after) as revisit_after
        from item group by 1, 2 having max(position) > 1
    ), copy as (
        select distinct on (1, 2, 3) host_id, extractor, key collate "C", s, is_unsure, revisit_after,
               count(*) over (partition by host_id, extractor, key collate "C") as copies
        from item order by 1, 2, 3, is_unsure desc, revisit_after
    ), judged as (
        select n.s, c.s as other, case
            when (n.s).seen_at > cutoff then 'waits'
            when not (n.s).is_present then case
                when c.copies > 0 then 'stays'
                when (n.s).seen_at > now() - interval '7 days' and (
                    select d.is_partly_read from amp_url_at((n.s).host_id, (n.s).url_id) u,
                                                 amp_whole_version_before(u.host_id, u.id, u.version + 1) d) then 'waits'
                when l.is_unsure or follow and l.revisit_after < (n.s).seen_at then 'waits' else 'gone' end
            when coalesce(c.copies, 0) <= n.arrivals then 'new'
            when c.is_unsure or follow and c.revisit_after < (n.s).seen_at then 'moved' else 'stays' end as fate
        from lone n
        left join copy c on (c.host_id, c.extractor, c.key) = ((n.s).host_id, (n.s).extractor, (n.s).key)
        left join listing l on (l.host_id, l.extractor) = ((n.s).host_id, (n.s).extractor)
    ), kept as (
        -- The longer this takes, the less often it is done.
        insert into amp_sighting
        select url_id, seen_at, now() + greatest('5 seconds', 20 * (clock_timestamp() - statement_timestamp())), recipe, host_id,
               attempt, position, is_present, extractor, key, data, stored_data
        from (select (s).* from judged where fate = 'waits') s
    ), settled (before, after) as (
        -- One that came and then went again has no later state to compare.
        select * from pair where (before).url_id <> (after).url_id or (before).attempt < (after).attempt
        union all
        select case fate when 'gone' then s when 'moved' then other end, case when fate <> 'gone' then s end
        from judged where fate in ('new', 'gone', 'moved')
    )
    select array(select c from settled, amp_changes_between(before, after) c) into changes;
    perform amp_publish_item_changes(changes);
end $$;

-- Settles the sightings that are due by then, if the crawl is idle. One that follows may never be, so it settles those
-- that are ten minutes old.
create or replace function amp_settle_items(follow boolean, due timestamptz) returns void language plpgsql as $$
declare
    cutoff timestamptz;
    host_ids integer[];
begin
    if not exists (select from amp_sighting where due_at <= due) then
        return;
    end if;
    cutoff := case when amp_outlook() <> 'working' then 'infinity' when follow then now() - interval '10 minutes' end;
    host_ids := array(select distinct host_id from amp_sighting where due_at <= due and seen_at <= cutoff and cutoff is not null);
    if cardinality(host_ids) > 0 then
        perform pg_advisory_xact_lock(amp_lock_space(), -30);
        perform amp_settle_hosts(host_ids, follow, cutoff);
    end if;
end $$;

create or replace view item_changes as
select c.cursor, u.url, c.extractor, c.key collate "default", c.change, c.field, c.old, c.new, c.changed_at, h.name as host, c.position
from amp_item_change c
join amp_url u on u.host_id = c.host_id and u.id = c.url_id
join amp_host h on h.id = c.host_id;

comment on view item_changes is 'Every field of a record that changed, and every record that came or went, since its host''s first crawl.';
comment on column item_changes.cursor is 'It grows in the order of commits, so a reader that asks for those above its last misses none.';
comment on column item_changes.url is 'The page that has the record, or last had it.';
comment on column item_changes.extractor is 'As in items.';
comment on column item_changes.key is 'The value of its @key, or the values with commas between; null if it has none.';
comment on column item_changes.change is 'new, changed or gone.';
comment on column item_changes.field is 'The field that changed; null for a record that came or went.';
comment on column item_changes.old is 'The value before, or the whole record that went; null if there was none.';
comment on column item_changes.new is 'The value now, or the whole record that came; null if there is none.';
comment on column item_changes.changed_at is 'When the fetch that showed it started.';
comment on column item_changes.host is 'The host of the page.';
comment on column item_changes.position is 'As in items.';
