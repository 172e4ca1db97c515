-- name: rules
-- With the hosts that a seed's redirects brought in, where a section speaks for that seed.
select epoch, rules, origins,
       (select coalesce(jsonb_object_agg(name, seed_name), '{}') from amp_host
        where c.origins - '' <> '{}' and name <> seed_name and c.origins ?| amp_sections(seed_name, null))
from amp_crawl c;

-- name: set_rules
select amp_set_rules($1, $2, $3, $4, $5, $6);

-- name: hosts_covered
select coalesce(array_agg(id), '{}') from amp_host where $1 = any (amp_sections(name, seed_name));

-- name: pause
select amp_pause_hosts($1, $2);

-- name: retry
select amp_retry_urls($1, $2, $3);

-- name: count_selection
select count(*) from amp_select_urls($1, $2, $3);

-- name: purge
select amp_purge_urls($1, $2, $3);

-- name: recrawl
select amp_recrawl_urls($1, now() - amp_seconds($2));

-- name: forget_history
select amp_forget_history() from amp_crawl where jsonb_path_exists(rules, '$.*.keep_history ? (@ != "all")');
