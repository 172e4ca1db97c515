-- name: rules
-- With the hosts that a seed's redirects brought in, where a section speaks for that seed.
select epoch, rules, origins,
       (select coalesce(jsonb_object_agg(name, seed_name), '{}') from amp_host
        where c.origins - '' <> '{}' and name <> seed_name and (select c.origins || '{}') ?| amp_sections(seed_name, null)) as seed_names
from amp_crawl c;

-- name: set_rules
select amp_set_rules($epoch, $rules, $origins, $rescope, $reasons, $changed);
