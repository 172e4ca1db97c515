-- What the console needs beyond its queries. None of it reads more of a big crawl than of a small one.

-- Some of the links to a URL. The GIN index lists every match before it gives the first, which is slow
-- for a link in a menu; but such a link is on the host's first pages too, so those are tried first.
create or replace function amp_some_links_to(host integer, target bigint, wanted integer) returns setof amp_link
language plpgsql stable set enable_seqscan = off as $$
declare
    early amp_link[] := array(
        select l from (select l from amp_link l where host_id = host order by url_id, part limit 12 * wanted) first
        where target = any ((l).target_ids) and (l).url_id <> target limit wanted);
begin
    if cardinality(early) = wanted then
        return query select * from unnest(early);
    else
        return query select * from amp_link where target_ids @> array[target] and url_id <> target limit wanted;
    end if;
end $$;

-- Some of the pages that link to a URL, or to one that redirects to it.
create or replace function amp_referrers(host integer, target bigint, wanted integer)
returns table (url text, anchor text, through text) language sql stable as $$
    with recursive alias (host_id, id, url) as (
        values (host, target, null::text)
        union
        select r.* from alias a, lateral (select host_id, id, url from amp_url where redirect_id = a.id and id <> target limit 10) r
    )
    select s.url, split_part(l.anchors, E'\n', array_position(l.target_ids, a.id)), a.url
    from (select * from alias limit 10) a, amp_some_links_to(a.host_id, a.id, wanted) l, amp_url_at(l.host_id, l.url_id) s
    limit wanted
$$;

-- The attempts at the end of the table's file, which are the latest unless they took the place of purged ones.
-- An index on the time would tax every fetch. The server may have added up to 512 empty blocks.
create or replace function amp_latest_fetches(wanted integer) returns setof amp_fetch
language sql stable set enable_seqscan = off as $$
    select f.*
    from (select pg_relation_size('amp_fetch') / current_setting('block_size')::integer as blocks) size,
         generate_series(blocks - 1, greatest(blocks - 1024, 0), -1) b,
         lateral (select * from amp_fetch where ctid >= format('(%s,0)', b)::tid and ctid < format('(%s,0)', b + 1)::tid
                  order by fetched_at desc) f
    limit wanted
$$;

-- Queues one fetched or failed URL again. Unlike seeding it, this leaves the scope as it is.
create or replace function amp_fetch_again(address text) returns boolean language plpgsql as $$
begin
    perform amp_lock_hosts('{}', array[host_id]) from amp_url where url = address;
    perform amp_requeue(array[host_id], array[id], afresh => true, urgent => true), amp_clear_host_failures(array[host_id])
    from amp_url where url = address and amp_is_done(state, reason, version);
    return found;
end $$;
