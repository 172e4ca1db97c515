-- A downloader's one call: it stores what was fetched, reports on leased hosts, claims URLs and leases more hosts.

drop type if exists amp_robots_file, amp_cookie_change, amp_new_dictionary cascade;
create type amp_robots_file as (host_id integer, scheme text, failures integer, body text, reason text, detail text);
create type amp_cookie_change as (domain text, key text, line text);
create type amp_new_dictionary as (id integer, host_id integer, data bytea);

create or replace function amp_store_dictionaries(dictionaries amp_new_dictionary[]) returns void language plpgsql as $$
begin
    insert into amp_dictionary (id, host_id, data) select id, host_id, data from unnest(dictionaries);
    perform amp_add_counts(stored_bytes => sum(octet_length(data))) from unnest(dictionaries);
end $$;

create or replace function amp_store_robots(robots amp_robots_file[]) returns void language plpgsql as $$
begin
    insert into amp_robots (host_id, scheme, failures, body, reason, detail)
    select host_id, scheme, failures, body, reason, detail from unnest(robots)
    on conflict (host_id, scheme) do update
    set fetched_at = now(), failures = excluded.failures, body = excluded.body, reason = excluded.reason,
        detail = excluded.detail;
end $$;

create or replace function amp_store_cookies(cookies amp_cookie_change[]) returns void language plpgsql as $$
declare
    c amp_cookie_change;
begin
    for c in select * from unnest(cookies) order by domain, key loop
        delete from amp_cookie where domain = c.domain and key = c.key;
        insert into amp_cookie select c.domain, c.key, c.line where c.line is not null on conflict do nothing;
    end loop;
end $$;

-- Admits the targets of redirects and the sitemaps of robots.txt, stores the results, and follows them up.
-- The caller has locked the hosts; `host_ids` are those of the offers' sites.
create or replace function amp_store_fetches(
    host_ids integer[], offers amp_offer[], results amp_result[], fall_backs bigint[], same_rules boolean
) returns void language plpgsql as $$
declare
    target_hosts integer[];
    target_ids bigint[];
    former_hosts integer[];
    former_ids bigint[];
    r record;
begin
    if cardinality(offers) > 0 then
        for r in select * from unnest(offers) where seed loop
            perform amp_whitelist_seeds(array[host_ids[r.site]], array[r.url], r.found_on_host);
        end loop;
        offers := amp_allow_sitemap_hosts(host_ids, offers);
        target_ids := (amp_admit_offers(host_ids, offers)).url_ids;
        target_hosts := array(select host_ids[site] from unnest(offers));
    end if;
    results := amp_forget_wrong_guesses(results);
    if cardinality(results) = 0 then
        return;
    end if;
    if exists (select from amp_url where reason = 'redirect_loop') then
        select array_agg(u.redirect_host), array_agg(u.redirect_id) into former_hosts, former_ids
        from unnest(results) k, amp_url_at(k.host_id, k.url_id) u where u.redirect_id is not null;
    end if;
    perform amp_store_results(results, target_hosts, target_ids, same_rules);
    perform amp_reopen_chain_ends(former_hosts, former_ids) where former_ids is not null;
    for r in select host_id, url_id, reason from unnest(results)
             where redirect is not null or reason = 'redirect_loop' or reason = 'mime_type' and role = 'sitemap' loop
        if r.reason = 'mime_type' then
            perform amp_requeue_as_page(r.host_id, r.url_id);
        else
            perform amp_reopen_chain_ends(array[r.host_id], array[r.url_id]) where r.reason = 'redirect_loop';
            perform amp_check_redirect(r.host_id, r.url_id), amp_lower_depths(array[r.host_id], array[r.url_id]);
        end if;
    end loop;
    perform amp_settle_folders(array_agg(host_id) || target_hosts, array_agg(url_id) || target_ids) from unnest(results)
    having (select rules @? '$.*.match_path ? (@ == true)' from amp_crawl where one);
    if exists (select from amp_parameter where host_id > 0 and ignored) then
        perform amp_requeue_variant(host_id, url_id) from unnest(results) where state = 'failed' or status between 300 and 303;
    elsif exists (select from amp_combination where host_id > 0) then
        perform amp_requeue_variant(host_id, url_id) from unnest(results) r join amp_combination using (host_id, url_id)
        where state = 'failed' or status between 300 and 303;
    end if;
    if cardinality(fall_backs) > 0 then
        perform amp_fall_back_to_http(host_id, url_id) from unnest(results) where url_id = any (fall_backs);
    end if;
end $$;

-- Call it with named arguments. It returns the fields of ExchangeReply in db/records/fetching.py.
create or replace function amp_exchange(
    worker integer, known_epoch integer,
    -- What was fetched: FetchBatch.
    bodies amp_new_body[], results amp_result[], sites amp_site[], offers amp_offer[], fall_backs bigint[],
    robots amp_robots_file[], cookies amp_cookie_change[], dictionaries amp_new_dictionary[],
    -- What those of the bodies say that the downloader has parsed itself: ParseBatch.
    parses amp_parse[], documents amp_document[], link_sites amp_site[], link_offers amp_offer[], parts amp_link_part[],
    target_hosts integer[], target_ids bigint[], items amp_new_item[], variants amp_new_variant[], listings amp_listing[],
    -- What it holds, and what more it wants: Holdings.
    reports amp_report[], held_hosts integer[], held_urls bigint[], suspect bigint,
    wants amp_want[], page_limit bigint, leases integer, capacity integer, wants_dictionary_id boolean,
    addresses amp_address_ask[]
) returns json language plpgsql as $$
declare
    epoch integer := amp_renew_lease(worker);
    throttled boolean := (select parsers > 0 and t.unparsed > 2000 * parsers
                          from amp_totals t, (select count(*) from amp_worker where id > 0 and stage = 'parse') w (parsers));
    host_ids integer[];
    revoked integer[];
    report amp_report;
    parsed json;
    grants json;
    claimed record;
    leased record;
begin
    if epoch <> known_epoch or throttled then
        wants := '{}';
    elsif cardinality(parses) = 0 then
        -- A host with nothing to give need not be locked. A redirect or a fall-back may be about to give it something.
        wants := array(select w from unnest(wants) w, amp_host_at(w.host_id) h
                       where h.work_at <= now() and (w.urls > 0 or h.head[1] = -2147483648)
                          or w.urls > 0 and w.host_id = any (array(
                              select host_id from unnest(results) where redirect is not null or url_id = any (fall_backs))));
    end if;
    if cardinality(dictionaries) > 0 then
        perform amp_store_dictionaries(dictionaries);
    end if;
    if cardinality(bodies) > 0 then
        perform amp_store_bodies(bodies);
    end if;

    -- All at once, or two downloaders whose pages link to each other's hosts would deadlock.
    host_ids := amp_lock_hosts(sites || link_sites,
                               array(select host_id from unnest(reports) union all select host_id from unnest(wants)));
    if cardinality(offers) + cardinality(results) > 0 then
        perform amp_store_fetches(host_ids, offers, results, fall_backs, epoch = known_epoch);
    end if;
    if cardinality(robots) > 0 then
        perform amp_store_robots(robots);
    end if;
    if cardinality(cookies) > 0 then
        perform amp_store_cookies(cookies);
    end if;
    if cardinality(parses) > 0 then
        parsed := amp_store_parses(parses, documents, link_sites, link_offers, parts, target_hosts, target_ids, items, variants,
                                   listings);
    end if;
    revoked := array(select id from amp_host where revoked_from = worker);
    foreach report in array reports loop
        perform amp_store_report(worker, report, case when report.host_id = any (revoked) then -1 else epoch end);
        if report.release and report.host_id = any (revoked) then
            update amp_host set revoked_from = null where id = report.host_id;
            revoked := array_remove(revoked, report.host_id);
        end if;
    end loop;

    claimed := amp_claim_urls(worker, wants, page_limit, held_hosts, held_urls);
    leased := amp_lease_hosts(worker, leases, case when epoch = known_epoch then capacity else 0 end);
    if cardinality(addresses) > 0 then
        grants := amp_share_addresses(worker, addresses);
    end if;
    update amp_worker
    set claimed_hosts = claimed.held_hosts, claimed_urls = claimed.held, suspect_url = suspect,
        expires_at = clock_timestamp() + lease
    where id = worker;
    if cardinality(results) = 0 and suspect is null and leased.hosts is null then
        perform amp_skip_flush();
    end if;
    return json_build_object(
        'epoch', epoch, 'revoked', revoked, 'claims', claimed.claims, 'share', leased.share, 'hosts', leased.hosts,
        'idle_rivals', leased.idle_rivals, 'throttled', throttled, 'parsed', parsed,
        'grants', coalesce(grants, '{}'), 'contested', amp_contested_addresses(worker),
        'dictionary_id', case when wants_dictionary_id then nextval('amp_dictionary_id') end);
end $$;
