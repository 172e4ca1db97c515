-- Storing responses that come from an archive.

-- No two results are for one URL. In each, `url_id` is the URL's place among the offers, and `age` is
-- the time of the response in seconds since 1970. Returns what became of each:
--   stored
--   known     the crawl has this very response
--   older     the crawl has a later one, and attempts are numbered in the order of time
--   unparsed  only if `patient`: the version before it awaits a parser, and is needed to tell what changed
create or replace function amp_import_responses(
    bodies amp_new_body[], sites amp_site[], offers amp_offer[], results amp_result[], patient boolean
) returns text[] language plpgsql as $$
declare
    host_ids integer[];
    offer_hosts integer[];
    url_ids bigint[];
    o amp_offer;
    placed amp_offer[] := '{}';
    r amp_result;
    site record;
    past record;
    fate text;
    fates text[] := '{}';
    fresh amp_result[] := '{}';
begin
    perform pg_advisory_xact_lock_shared(amp_lock_space(), 0);
    host_ids := amp_lock_hosts(sites, '{}');
    -- A host is its own origin: the user did not name it, so it earns no right to a private address.
    for site in
        select host_ids[f.site] as id, array_agg(f.url) as urls from unnest(offers) with ordinality f
        where f.ordinality = any (array(select url_id from unnest(results))) group by 1
    loop
        perform amp_whitelist_seeds(array_fill(site.id, array[cardinality(site.urls)]), site.urls, site.id, answered => true);
    end loop;

    -- The crawl knows a URL's depth better than an archive does.
    foreach o in array offers loop
        o.depth := coalesce((select u.depth from amp_url u where u.url = o.url), o.depth);
        placed := array_append(placed, o);
    end loop;
    url_ids := (amp_admit_offers(host_ids, placed)).url_ids;
    offer_hosts := array(select host_ids[f.site] from unnest(offers) f);
    patient := patient and exists (select from amp_job where id > 0);

    foreach r in array results loop
        r.host_id := offer_hosts[r.url_id];
        r.url_id := url_ids[r.url_id];
        select bool_or(f.fetched_at = to_timestamp(r.age) and f.status = r.status
                       and f.content_hash is not distinct from r.content_hash) as known,
               max(f.fetched_at) filter (where f.status is not null) > to_timestamp(r.age) as older,
               max(f.attempt) filter (where f.content_hash is not null) as version
        into past from amp_fetch f where f.host_id = r.host_id and f.url_id = r.url_id;
        fate := case when past.known then 'known' when past.older then 'older' else 'stored' end;
        if fate = 'stored' and patient and past.version is not null and r.role = 'page' and r.content_hash is not null then
            perform from amp_document d where d.host_id = r.host_id and d.url_id = r.url_id and d.attempt = past.version;
            fate := case when found then fate else 'unparsed' end;
        end if;
        fates := array_append(fates, fate);
        if fate = 'stored' then
            r.age := extract(epoch from now() - to_timestamp(r.age));
            fresh := array_append(fresh, r);
        end if;
    end loop;

    if cardinality(fresh) > 0 then
        perform amp_store_bodies(array(
            select b from unnest(bodies) b where b.hash = any (array(select content_hash from unnest(fresh)))));
        perform amp_store_results(fresh, offer_hosts, url_ids, true);
        perform amp_check_redirect(f.host_id, f.url_id) from unnest(fresh) f where f.redirect is not null;
    end if;
    update amp_crawl set seeded_at = now() where one and seeded_at is null;
    return fates;
end $$;
