-- name: register_worker
select amp_register_worker(stage => $stage, name => $name, instance => $instance, lease_seconds => $lease_seconds,
                           pooled => $pooled);

-- name: send_heartbeat
select amp_send_heartbeat($worker, $follow);

-- name: unregister_worker
select amp_unregister_worker($worker);

-- name: begin_seeding
select amp_mark_seeding(true, $pooled);

-- name: end_seeding
select amp_mark_seeding(false, $pooled), amp_notify_stage('download'), amp_notify_stage('parse');

-- name: add_seeds
select amp_add_seeds(sites => $sites, offers => $offers, folders => $folders, seeder => $seeder);

-- name: exchange
select amp_exchange(
    worker => $worker, known_epoch => $known_epoch,
    bodies => $bodies, results => $results, sites => $sites, offers => $offers, fall_backs => $fall_backs,
    robots => $robots, cookies => $cookies, dictionaries => $dictionaries,
    parses => $parses, documents => $documents, link_sites => $link_sites, link_offers => $link_offers,
    parts => $parts, target_hosts => $target_hosts, target_ids => $target_ids, items => $items, variants => $variants,
    listings => $listings,
    reports => $reports, held_hosts => $held_hosts, held_urls => $held_urls, suspect => $suspect, wants => $wants,
    page_limit => $page_limit, leases => $leases, capacity => $capacity, wants_dictionary_id => $wants_dictionary_id,
    addresses => $addresses);

-- name: claim_jobs
select * from amp_claim_jobs(worker => $worker, after => $after, max_pages => $max_pages, max_bytes => $max_bytes);

-- name: outdated_versions
-- For each of these fetches, the last whole version before it, if another reader or recipe than the one given read that.
select k.attempt as before_attempt, u.host_id, u.id as url_id, f.attempt, u.url, u.depth, u.role, u.parser, u.meta,
       f.status, f.content_type, f.head, f.fetched_at, f.content_hash, b.dictionary_id, b.frame, false as is_current
from unnest($host_ids::integer[], $url_ids::bigint[], $attempts::integer[], $readers::text[], $recipes::bigint[])
         k (host_id, url_id, attempt, reader, recipe),
     amp_url_at(k.host_id, k.url_id) u,
     lateral (select attempt from amp_whole_version_before(k.host_id, k.url_id, k.attempt)
              where (reader, recipe) is distinct from (k.reader, k.recipe) offset 0) d,
     lateral (select * from amp_fetch where host_id = k.host_id and url_id = k.url_id and attempt = d.attempt offset 0) f,
     lateral (select * from amp_body where hash = f.content_hash offset 0) b
where not exists (select from amp_document
                  where host_id = k.host_id and url_id = k.url_id and attempt = k.attempt and not is_cut offset 0);

-- name: finish_jobs
select amp_finish_jobs(
    worker => $worker, known_epoch => $known_epoch,
    parses => $parses, documents => $documents, link_sites => $link_sites, link_offers => $link_offers,
    parts => $parts, target_hosts => $target_hosts, target_ids => $target_ids, items => $items, variants => $variants,
    listings => $listings);

-- name: inbox
select id, url, options from amp_inbox where problem is null order by id limit amp_step_size();

-- name: admit_inbox
select amp_admit_inbox(worker => $worker, receipts => $receipts, sites => $sites, offers => $offers, folders => $folders);

-- name: import_responses
select to_json(amp_import_responses(
    bodies => $bodies, sites => $sites, offers => $offers, results => $results, patient => $patient));

-- name: host_access
select trusted, seeded_over_http from amp_host where name = $name;

-- name: type_parts
-- For an array of records: the record type, and the names and types of its fields.
select t.typelem::bigint, array_agg(a.attname::text order by a.attnum), array_agg(a.atttypid::bigint order by a.attnum)
from pg_type t join pg_type e on e.oid = t.typelem join pg_attribute a on a.attrelid = e.typrelid
where t.oid = $oid::bigint::oid and a.attnum > 0 and not a.attisdropped group by 1;
