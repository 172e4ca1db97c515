-- Learning which query parameters never change a page. policy/parameters.py makes the evidence.

drop type if exists amp_new_variant cascade;
create type amp_new_variant as (
    host_id integer, url_id bigint, url text, name text, value text,
    rest text,                   -- the URL without the parameter
    digest bigint,               -- of the page, as in amp_document
    linked_digest bigint         -- of the page and its links, without the parameter
);

-- Compares each page with the first that had the same `rest`, and with the page at `rest` itself.
-- The latter has no linked_digest, so it can only show a difference. Pages fetched an hour apart show
-- nothing. The caller holds the hosts' locks. Returns the [host id, name] of those that tell pages apart.
create or replace function amp_weigh_parameters(variants amp_new_variant[]) returns json language plpgsql as $$
declare
    refuted integer[];
begin
    insert into amp_variant as v (host_id, name, rest, url_id, digest)
    select distinct on (1, 2, 3) host_id, name, md5(rest)::uuid, url_id, linked_digest from unnest(variants) order by 1, 2, 3, 4
    on conflict (host_id, name, rest) do update set (url_id, digest, seen_at) = (excluded.url_id, excluded.digest, now())
    where v.seen_at < now() - interval '1 hour';

    with pair as (
        select n.*, other.* from unnest(variants) n, lateral (
            select u.url, v.digest = n.linked_digest from amp_variant v, amp_url_at(v.host_id, v.url_id) u
            where v.host_id = n.host_id and v.name = n.name and v.rest = md5(n.rest)::uuid and v.url_id <> n.url_id
            union all
            select u.url, false from (select * from amp_url where url = n.rest offset 0) u
            where u.fetched_at > now() - interval '1 hour' and n.digest <> (
                select digest from amp_document d where d.host_id = u.host_id and d.url_id = u.id and d.attempt = u.version)
        ) other (other_url, same)
    ), weighed as (
        insert into amp_parameter as p (host_id, name, same, different, samples, example)
        select host_id, name, count(*) filter (where same), count(*) filter (where not same),
               coalesce((array_agg(distinct value) filter (where same))[:4], '{}'),
               coalesce(min(array[url, other_url]) filter (where not same), min(array[url, other_url]))
        from pair group by host_id, name
        on conflict (host_id, name) do update
        set same = p.same + excluded.same, different = p.different + excluded.different,
            samples = array(select distinct unnest(p.samples || excluded.samples) limit 4),
            example = case when p.different = 0 and excluded.different > 0 then excluded.example else p.example end
        returning host_id, name, different
    )
    select array_agg(w.host_id) into refuted from weighed w
    where w.different > 0 and (select ignored from amp_parameter p where p.host_id = w.host_id and p.name = w.name);

    if refuted is not null then
        perform amp_requeue(array_agg(host_id), array_agg(id)) from amp_url
        where reason = 'duplicate' and host_id = any (refuted) and redirect_id is not null;
    end if;
    return (select json_agg(json_build_array(p.host_id, p.name))
            from (select distinct host_id, name from unnest(variants)) n,
                 lateral (select * from amp_parameter where host_id = n.host_id and name = n.name offset 0) p
            where p.different > 0);
end $$;

-- A URL without its ignored parameters failed or redirected, so one that has them is fetched after all.
create or replace function amp_requeue_variant(host integer, url_id bigint) returns void language plpgsql as $$
begin
    perform amp_requeue(array[host], array[min(id)], insist => true)
    from (select id from amp_url where redirect_id = url_id and reason = 'duplicate' and host_id = host offset 0) variant
    having count(*) > 0;
end $$;
