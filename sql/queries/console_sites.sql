-- name: console_site_rows
select h.name, h.paused, h.queued, h.pages, h.failed, h.worker_id is not null as active,
       amp_delay((select rules from amp_crawl where one), h) as delay, amp_waits_until(h) as waits_until,
       amp_site_trouble(h) as trouble
from unnest($host_ids::integer[]) with ordinality k (id, n), amp_host_at(k.id) h order by k.n;

-- name: console_notable_hosts
-- The hosts in scope among the first $each that are being fetched, were seeded, were met, or keep failing; the busiest first.
with recursive seeded (id) as (
    select min(host_id) from amp_folder
    union all
    select (select min(host_id) from amp_folder where host_id > id) from seeded where id is not null
), candidate as (
    (select id from amp_host where worker_id is not null order by worker_id limit $each)
    union (select id from seeded limit $each)
    union (select id from amp_host order by id limit $each)
    union (select id from amp_host where scope <> 'none' and (trouble >= 1 or gave_up_at is not null) order by id limit $each)
)
select h.id from candidate c, amp_host_at(c.id) h where h.scope <> 'none' order by h.queued > 0 desc, h.pages desc, h.id;

-- name: console_hosts
-- The hosts in scope among the $window from a name on, and the last of those $window, from which to go on.
select id, name, n = $window as is_last
from (select id, name, scope, row_number() over (order by name) as n from amp_host where name >= $start order by name limit $window) w
where scope <> 'none' or n = $window limit $limit;

-- name: console_next_request
-- Null if some host may be asked about now, or if none is left to ask.
select case when every(until is not null) then min(until) end
from ((select id from amp_host where worker_id is not null and queued > 0 and not paused order by worker_id limit 100)
      union all
      (select id from amp_host where work_at is not null and worker_id is null and not paused
       order by greatest(work_at, next_fetch_at) limit 1)) k, amp_host_at(k.id) h, amp_waits_until(h) until;

-- name: console_has_unpaused_work
select exists (select from amp_host where work_at is not null and worker_id is null and not paused)
       or exists (select from amp_host where worker_id is not null and queued > 0 and not paused);

-- name: console_queued_elsewhere
select coalesce(sum(queued), 0)::bigint from amp_host where queued > 0 and not paused and id <> all ($host_ids::integer[]);

-- name: console_own_pauses
select count(*) from amp_host where has_own_pause and scope <> 'none';
