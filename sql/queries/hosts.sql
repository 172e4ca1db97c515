-- name: hosts_covered
select coalesce(array_agg(id), '{}') from amp_host where $name = any (amp_sections(name, seed_name));

-- name: unmatched_sections
select unnest($names::text[]) except select unnest(amp_sections(name, seed_name)) from amp_host order by 1;

-- name: pause
select amp_start_pause($host_ids, $paused, $keep_own);

-- name: host_facts
select h.seed_name, h.paused, h.next_fetch_at, h.waits_for_address,
       amp_in_scope(h.scope, h.id, 'page', $url) as in_scope, h.scope,
       (select body from amp_robots where host_id = h.id and scheme = split_part($url, ':', 1)) as robots
from amp_host h where h.name = $host;

-- name: seeds_without_pages
-- For each named host that gave no page, nor did those that it brought in: how one of its seeds ended.
with empty as (
    select seed_name from amp_host where seed_name is not null group by 1 having sum(pages) = 0 and sum(queued) = 0
)
select h.name as host, u.url, coalesce(d.url, u.url) as final_url,
       coalesce(d.reason, u.reason) as reason, coalesce(d.detail, u.detail) as detail
from empty join amp_host h on h.name = empty.seed_name
cross join lateral (select * from amp_url where host_id = h.id and seed order by id limit 1) u
left join amp_destination(u.host_id, u.id) d on true
order by h.name;

-- name: hosts_given_up
select name as host, gave_up_detail as detail from amp_host where gave_up_at is not null order by name;
