-- What the console needs beyond its queries. None of it reads more of a big crawl than of a small one.

-- A sign-in page may have a redirect from every URL of its site.
create or replace function amp_max_aliases() returns integer language sql immutable return 1000;

-- The id of a URL and those of the URLs whose redirects lead to it, the nearest first.
create or replace function amp_aliases(target bigint) returns bigint[] language sql stable as $$
    with recursive alias (id) as (
        values (target)
        union
        select r.id from alias a, lateral (select id from amp_url where redirect_id = a.id limit amp_max_aliases()) r
    )
    select array(select id from alias limit amp_max_aliases())
$$;

-- The other pages that link to one of a URL's aliases, each once: those of its own host first, and then by key.
-- The GIN index lists every match before it gives the first, which is slow for a link in a menu. So the host's
-- links are read in their order for as long as one row in twelve matches, and the index gives the rest.
create or replace function amp_linking_pages(host integer, aliases bigint[], wanted integer)
returns table (source_host integer, source_id bigint) language plpgsql stable set enable_seqscan = off as $$
declare
    step integer := least(wanted, 25);
    after_id bigint := 0;
    sources bigint[];
begin
    while wanted > 0 loop
        sources := array(
            select distinct url_id
            from (select url_id, target_ids from amp_link where host_id = host and url_id > after_id order by url_id, part limit 12 * step) l
            where target_ids && aliases and url_id <> aliases[1] order by url_id limit wanted);
        exit when cardinality(sources) < least(step, wanted);
        return query select host, unnest(sources);
        wanted := wanted - cardinality(sources);
        after_id := sources[cardinality(sources)];
    end loop;
    return query
        select host_id, url_id from (select host_id, url_id from amp_link where target_ids && aliases offset 0) l
        where url_id <> aliases[1] and (host_id <> host or url_id > after_id)
        group by host_id, url_id order by host_id <> host, host_id, url_id limit wanted;
end $$;

-- Some of the pages that link to a URL. `through` is the URL that a page names, if it only links by way of a redirect.
create or replace function amp_referrers(host integer, target bigint, wanted integer, skipped integer = 0)
returns table (url text, anchor text, through text) language sql stable as $$
    select s.url, link.anchor, (select t.url from amp_url_at(link.host_id, link.id) t where t.id <> target)
    from amp_aliases(target) aliases,
         lateral (select * from amp_linking_pages(host, aliases, skipped + wanted) with ordinality offset skipped) p,
         amp_url_at(p.source_host, p.source_id) s,
         lateral (select e.* from (select * from amp_link where host_id = s.host_id and url_id = s.id offset 0) l,
                       unnest(l.target_hosts, l.target_ids, string_to_array(l.anchors, E'\n')) with ordinality e (host_id, id, anchor, n)
                  where l.target_ids && aliases and e.id = any (aliases)
                  order by e.id <> target, coalesce(e.anchor, '') = '', l.part, e.n limit 1) link
    order by p.ordinality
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
