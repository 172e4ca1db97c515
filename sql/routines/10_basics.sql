-- Small pieces that the other routines and the views are made of.

-- Advisory locks are pairs: this number, which differs between schemas, and
--   a worker's id  held by its connection for as long as it lives
--    0             shared by every hand-over; exclusive for the moment in which the rules change
--   -1             shared while seeds are being added
--   -2             exclusive while a claim spends the page limit
--   -3             exclusive from a write to amp_feed or amp_item_change until its commit
--   -4             exclusive while the search index catches up
--   -23            exclusive while pgvector's index is built
--   -22            exclusive from a change of the terms' statistics to its commit
--  -30             exclusive while sightings of records are settled
--   -9             exclusive while rows of the inbox are admitted
--  -20             exclusive while addresses' rates are divided
--  -21             exclusive from a write to amp_content_change until its commit
create or replace function amp_lock_space() returns integer language sql stable
return 'amp_worker'::regclass::oid::integer;

create or replace function amp_channel(stage text) returns text language sql stable
return 'ampelopsis_' || stage || '_' || current_schema();

create or replace function amp_notify_stage(stage text) returns void language sql
return pg_notify(amp_channel(stage)::name::text, '');

-- Look-ups by key. OFFSET 0 makes each an index probe per outer row, even in a plan that was
-- cached while the table was tiny. A tid holds for as long as the host's row is locked.
create or replace function amp_url_at(integer, bigint) returns setof amp_url language sql stable rows 1
as 'select * from amp_url where host_id = $1 and id = $2 offset 0';

create or replace function amp_url_tid(integer, bigint) returns setof tid language sql stable rows 1
as 'select ctid from amp_url where host_id = $1 and id = $2 offset 0';

create or replace function amp_host_at(integer) returns setof amp_host language sql stable rows 1
as 'select * from amp_host where id = $1 offset 0';

create or replace function amp_is_alive(w amp_worker) returns boolean language sql stable
return case when w.backend is null then w.expires_at > now() else exists (select from pg_stat_get_activity(w.backend)) end;

create or replace function amp_is_reference(frame bytea) returns boolean language sql immutable
return octet_length(frame) = 24 and substring(frame for 4) = '\x5a2a4d18';

create or replace function amp_integer_at(data bytea, start integer) returns integer language sql immutable
return get_byte(data, start) << 24 | (get_byte(data, start + 1) << 16) | (get_byte(data, start + 2) << 8) | get_byte(data, start + 3);

-- The bytes that a body takes, wherever it is.
create or replace function amp_stored_size(frame bytea) returns integer language sql immutable
return case when amp_is_reference(frame) then amp_integer_at(frame, 20) else octet_length(frame) end;

-- The sections that speak for a host, the most particular first.
create or replace function amp_sections(name text, seed_name text) returns text[] language sql immutable
return array[name, regexp_replace(name, ':\d+$', ''), seed_name, regexp_replace(seed_name, ':\d+$', '')];

-- The rules, unpacked: read from their column, long ones would be unpacked again for each host.
create or replace function amp_rules() returns jsonb language sql stable
return (select rules || '{}' from amp_crawl where one);

create or replace function amp_host_rule(rules jsonb, name text, seed_name text, setting text) returns jsonb
language sql immutable
return (select rules -> s -> setting from unnest(amp_sections(name, seed_name)) s where rules -> s ? setting limit 1);

create or replace function amp_rule(rules jsonb, name text, seed_name text, setting text) returns text
language sql immutable
return coalesce(amp_host_rule(rules, name, seed_name, setting), rules -> '' -> setting) #>> '{}';

create or replace function amp_delay(rules jsonb, host amp_host) returns double precision language sql immutable
return greatest(coalesce(amp_rule(rules, host.name, host.seed_name, 'delay')::double precision, 0.25),
                host.crawl_delay, host.backoff);

create or replace function amp_seconds(double precision) returns interval language sql immutable
return make_interval(secs => $1);

-- A URL's place in its host's queue. Under steering, one with no score comes first, to be given one.
create or replace function amp_rank_of(urgent boolean, priority integer) returns integer language sql immutable
return case when urgent then -2147483648 else -priority end;

create or replace function amp_score_of(ordering text, score bigint, depth integer) returns bigint language sql immutable
return case ordering when 'breadth' then depth when 'depth' then -depth else coalesce(score, -9223372036854775808) end;

create or replace function amp_add_counts(
    queued bigint = 0, fetched bigint = 0, failed bigint = 0, skipped bigint = 0, pages bigint = 0,
    unparsed bigint = 0, body_bytes bigint = 0, stored_bytes bigint = 0, assets bigint = 0
) returns void language plpgsql as $$
begin
    insert into amp_tally as t
    values (pg_backend_pid(), queued, fetched, failed, skipped, pages, unparsed, body_bytes, stored_bytes, assets)
    on conflict (backend) do update
    set queued = t.queued + $1, fetched = t.fetched + $2, failed = t.failed + $3, skipped = t.skipped + $4,
        pages = t.pages + $5, unparsed = t.unparsed + $6, body_bytes = t.body_bytes + $7,
        stored_bytes = t.stored_bytes + $8, assets = t.assets + $9;
end $$;

create or replace view amp_totals as
select coalesce(sum(queued), 0)::bigint as queued, coalesce(sum(fetched), 0)::bigint as fetched,
       coalesce(sum(failed), 0)::bigint as failed, coalesce(sum(skipped), 0)::bigint as skipped,
       coalesce(sum(pages), 0)::bigint as pages, coalesce(sum(unparsed), 0)::bigint as unparsed,
       coalesce(sum(body_bytes), 0)::bigint as body_bytes, coalesce(sum(stored_bytes), 0)::bigint as stored_bytes,
       coalesce(sum(assets), 0)::bigint as assets
from amp_tally where backend >= 0;
