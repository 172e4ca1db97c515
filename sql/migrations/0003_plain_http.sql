-- The user spelt its seed with http://, so a login may travel to it unencrypted.
alter table amp_host add seeded_over_http boolean not null default false;

-- It passes along a seed's redirects for as long as they stay on http.
with recursive plain (host_id, redirect_host, redirect_id) as (
    select host_id, redirect_host, redirect_id from amp_url
    where seed and hops = 0 and url like 'http:%' and host_id in (select id from amp_host where trusted)
    union
    select u.host_id, u.redirect_host, u.redirect_id
    from plain p join amp_url u on u.host_id = p.redirect_host and u.id = p.redirect_id
    where u.seed and u.url like 'http:%'
)
update amp_host set seeded_over_http = true where id in (select host_id from plain);
