-- The user spelt its seed with http://, so a login may travel to it unencrypted.
alter table amp_host add seeded_over_http boolean not null default false;

-- A bare name that fell back to http looks the same, but never did so under a login. So only a crawl that has a login
-- is believed. The mark passes to the hosts that a seed's redirects brought in over http.
with plain as (select distinct h.* from amp_host h join amp_url u on u.host_id = h.id where u.seed and u.url like 'http:%'),
     spelt as (select name from plain h
               where exists (select from amp_url where host_id = h.id and seed and hops = 0 and url like 'http:%') and trusted)
update amp_host set seeded_over_http = true
where id in (select id from plain where seed_name in (select name from spelt))
  and (select jsonb_path_exists(origins, '$.*.keyvalue() ? (@.key like_regex "^(basic_auth|extra_header|cookie_file)$")') from amp_crawl);
