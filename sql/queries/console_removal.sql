-- name: removal_hosts
-- A host, and then those that its seeds' redirects brought in, which are within its domain.
select id, name, pages, queued, failed
from (select * from amp_host where name = $name and (scope <> 'none' or pages > 0)
      union all
      select * from amp_host
      where domain = (select domain from amp_host where name = $name) and seed_name = $name and name <> $name) h
order by name <> $name, name;

-- name: removal_skipped
select k.id, (select count(*) from (
    select from unnest($reasons::text[]) r (name), lateral (select from amp_url where reason = r.name and host_id = k.id offset 0) u
    limit $cap) s)
from unnest($host_ids::integer[]) k (id);

-- name: removal_domain_seed
-- Another seeded host whose match_domain would keep one of these in scope.
select (select s.name from unnest($host_ids::integer[]) k (id), amp_host_at(k.id) h,
             lateral (select * from amp_host where domain = h.domain and seed_name is not null offset 0) s
        where jsonb_path_exists(c.rules, '$.*.match_domain ? (@ == true)') and s.id <> all ($host_ids)
          and amp_rule(c.rules, s.name, s.seed_name, 'match_domain')::boolean limit 1)
from amp_crawl c where one;

-- name: removal_tasks
-- The unfinished purges of whole hosts, each with the name of its first.
select t.id as task, h.name as site from amp_task t, amp_host_at(t.host_ids[1]) h
where t.id > 0 and t.phase <> 'finished' and t.kind = 'purge' and t.arguments ->> 'pattern' is null order by t.id;
