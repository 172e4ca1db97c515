-- name: store_facts
select amp_store_facts(facts => $facts, refs => $refs);

-- name: lock_audit
lock amp_audit_state in share row exclusive mode;

-- name: audit_state
select external, checked_as = amp_crawl_stamp() as is_current, cut, own_checks from amp_audit_state;

-- name: hosts_of_seeds
-- The hosts of these seeds, those that they redirected to, and the others of their domains that are in scope.
select coalesce(array_agg(h.id), '{}') from amp_host h
where h.scope <> 'none' and exists (
    select from amp_host s where s.name = any ($names::text[])
      and (s.id = h.id or s.seed_name = h.seed_name or h.seed_name is null and s.domain = h.domain));

-- name: audit_listings
-- The sitemaps and the stylesheets, as they were last served.
select u.host_id, u.id as url_id, u.url, u.role = 'sitemap' as is_sitemap, f.head, f.content_hash
from amp_url u join amp_host h on h.id = u.host_id, lateral (
    select * from amp_fetch where host_id = u.host_id and url_id = u.id and content_hash is not null order by attempt desc limit 1) f
where u.state = 'fetched' and u.redirect_id is null
  and (u.role = 'sitemap' or u.needed and u.version is not null and h.scope <> 'none' and f.content_type = 'text/css');

-- name: audit_body
select dictionary_id, frame from amp_body where hash = $hash;

-- name: prepare_audit
select amp_prepare_audit(
    host_ids => $host_ids, external => $external, since => to_timestamp($since::double precision),
    asked => string_to_array($asked::text, E'\n'), listings => $listings);

-- name: stored_pages_of_host
select u.url, u.depth from amp_url u join amp_host h on h.id = u.host_id
where h.name = $host and u.role = 'page' and u.version is not null;

-- name: confine_to_folder
-- What lies outside a folder's base is another site. A folder with no index.html has a seed that fails, and hides nothing.
update audit_url set is_own = starts_with(amp_path(final_url), amp_path($base)), seed = seed and state <> 'failed'
where is_own and (seed or not starts_with(amp_path(final_url), amp_path($base)));

-- name: audit_questions
-- What the pages of these hosts point at and has no answer yet, at the end of its redirects.
select coalesce(u.final_url, t.url) as url, s.depth + 1 as depth, s.host_id as found_on_host, s.id as found_on_id,
       case when t.is_stylesheet and k.is_own then 'asset' when t.is_alternate then 'page' else 'probe' end as role
from audit_target t join audit_answer s on s.id = t.source
left join audit_url u on u.url = t.url left join amp_host h on h.name = split_part(t.url, '/', 3),
lateral (values (coalesce(u.is_own, h.scope <> 'none', false))) k (is_own)
where t.is_referenced and (k.is_own or $external)
  and (coalesce(u.final_host, h.id) = any ($host_ids::integer[]) or s.host_id = any ($host_ids::integer[])) is not false and not amp_is_for_scripts(t.url)
  and (u.id is null or u.is_stale or u.reason = 'off_scope'
       or t.is_stylesheet and k.is_own and u.version is null and u.verdict = 'ok');

-- name: add_probes
select amp_add_probes(sites => $sites, offers => $offers, since => to_timestamp($since::double precision));

-- name: audited_pages
select count(*) from audit_page where (host_id = any ($host_ids::integer[])) is not false;

-- name: audit_redirects
select u.url, u.final_url from audit_url u join audit_answer a using (id) where u.hops > 0 and a.is_own;

-- name: mark_wanting_login
update audit_url set wants_login = true where url in (select unnest($urls::text[]));

-- name: all_seeds_want_login
-- Where a seed redirects to is a seed too, so they are counted by where they end.
select coalesce(bool_and(wants_login), false) from (
    select bool_or(wants_login) as wants_login from audit_url
    where seed and (host_id = any ($host_ids::integer[])) is not false group by final_id) ends;

-- name: prepare_checks
select amp_prepare_checks();

-- name: run_check
with found as (
    insert into audit_found
    select distinct on (url, target_url) amp_finding_id($problem::text, url, target_url), $problem, $severity::text,
           url, target_url, place, cause
    from (select url::text collate "C", target_url::text collate "C", place::text, cause::text from (
/* query */
    ) c) c order by url, target_url, place, cause limit $max_rows::integer returning 1
)
select count(*) from found;

-- name: plan_as_usual
set local enable_nestloop to default;

-- name: add_findings
insert into audit_found
select amp_finding_id($problem::text, url, target_url), $problem, $severity::text, url, target_url, null, cause
from unnest($urls::text[], $targets::text[], $causes::text[]) g (url, target_url, cause);

-- name: record_findings
select amp_record_findings(
    ran => $ran::text[], judged => $judged::text[], external => $external, cut => $cut::text[], own_checks => $own_checks::text[]);

-- name: close_audit
select amp_close_audit($host_ids::integer[], $ran::text[]);

-- name: audit_of_hosts
select h.name as host, a.pages, a.aliases, a.audited_at, a.previous_at, a.gaps
from amp_audit a join amp_host h on h.id = a.host_id
where h.scope <> 'none' and (h.id = any ($host_ids::integer[])) is not false order by h.name;

-- name: findings_in_state
select url, problem, severity, target_url, place, cause, first_seen_at, is_new from amp_finding
where state = $state and (host_id = any ($host_ids::integer[])) is not false
order by url collate "C", target_url collate "C";
