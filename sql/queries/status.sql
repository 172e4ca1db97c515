-- name: status
select queued, fetched, failed, skipped, pages, unparsed, body_bytes, stored_bytes, amp_outlook() as outlook,
       (select count(*) from amp_worker w where stage = 'download' and amp_is_alive(w)) as downloaders,
       (select count(*) from amp_worker w where stage = 'parse' and amp_is_alive(w)) as parsers,
       (select count(*) from amp_worker w where stage = 'drive' and amp_is_alive(w)) as drivers
from amp_totals t;

-- name: waiting
select coalesce(sum(queued) filter (where paused), 0)::bigint as paused,
       min(greatest(work_at, next_fetch_at)) filter (where not paused) as due_at
from amp_host where queued > 0;

-- name: waiting_for_browser
select exists (select from amp_host where needs_browser and work_at is not null and not paused)
       and not exists (select from amp_worker w where amp_is_alive(w) and stage = 'drive');

-- name: absent_instances
select instance, sum(queued)::bigint as queued from amp_host h
where instance is not null and work_at is not null and not paused
  and not exists (select from amp_worker w where w.instance = h.instance and stage in ('download', 'drive') and amp_is_alive(w))
group by 1 order by 1;

-- name: workers
select name, stage, instance, hosts, claimed::bigint from workers order by stage, name;

-- name: has_workers
select exists (select from amp_worker w where amp_is_alive(w));

-- name: claimed_jobs
select array(select unnest(claimed_jobs) from amp_worker w where amp_is_alive(w));

-- name: reasons
-- It asks for each reason as a range, so that the plan uses their index whatever the statistics say. With `=`, a crawl
-- in which most URLs have one reason would be read whole for each of the others.
select u.* from unnest($reasons::text[]) r (name),
     lateral (select state, reason, count(*) as urls from amp_url where reason between r.name and r.name group by 1, 2) u
order by 1, 3 desc, 2;

-- name: skipped_documents
-- The detail of such a URL starts "it is TYPE,".
select count(*) from amp_url, substring(detail from '^it is ([^ ,]+),') media_type
where reason = 'mime_type' and role = 'page'
  and (media_type = any ($media_types::text[])
       or media_type = any ($vague_types::text[])
          and lower(substring(split_part(url, '?', 1) from '[.]([A-Za-z]+)$')) = any ($extensions::text[]));

-- name: cut_filters
select h.name as host, cut.urls,
       array(select distinct unnest(filters) from amp_list where host_id = h.id and id = any (cut.lists) order by 1) as names
from (select c.host_id, count(*) as urls, array_agg(distinct c.list) as lists
      from amp_combination c, amp_url_at(c.host_id, c.url_id) u
      where c.filters >= 3 and u.reason = 'trap' and u.detail is not null group by 1) cut, amp_host_at(cut.host_id) h
order by 2 desc, 1;

-- name: parse_errors
select count(*) as pages, (select json_build_array(url, detail) from amp_url where reason = 'parse_error' limit 1) as example
from amp_url where reason = 'parse_error';

-- name: page_ages
select extract(epoch from now() - min(fetched_at))::float8 as oldest, extract(epoch from now() - max(fetched_at))::float8 as newest
from amp_url where version is not null;

-- name: inconsistencies
-- One statement, so one snapshot: it can run beside a crawl.
with claimed as (select unnest(claimed_urls) as url_id from amp_worker),
unparsed as (select p.* from amp_job, unnest(url_ids, attempts) p (url_id, attempt)),
actual as (
    select host_id, count(*) filter (where state = 'queued') as queued, count(*) filter (where state = 'fetched') as fetched,
           count(*) filter (where state = 'failed') as failed, count(*) filter (where state = 'skipped') as skipped,
           count(version) as pages
    from amp_url group by host_id
), problem (what, subject) as (
    select 'stranded: queued, but in no queue', u.url from amp_url u join amp_host h on h.id = u.host_id
    where u.state = 'queued' and not exists (select from claimed c where c.url_id = u.id)
      and not exists (select from amp_timer t where t.url_id = u.id and t.host_id = u.host_id)
      and not exists (select from amp_queue q where q.url_id = u.id and q.host_id = u.host_id
                                                and array[q.rank, q.score, q.url_id] >= h.head)
    union all
    select 'stranded: its host has work but is not due, or is leased to nobody', h.name from amp_host h
    where h.work_at is null and h.queued > (select count(*) from amp_worker w, unnest(w.claimed_hosts) c where c = h.id)
       or h.worker_id is not null and h.worker_id not in (select id from amp_worker)
    union all
    select 'stranded: fetched, but neither parsed nor waiting to be', u.url from amp_url u
    where u.version is not null and u.reason is distinct from 'crashed'
      and not exists (select from amp_document d where d.host_id = u.host_id and d.url_id = u.id and d.attempt = u.version)
      and not exists (select from unparsed p where p.url_id = u.id and p.attempt = u.version)
    union all
    select 'stranded: a parse job is claimed by nobody', id::text from amp_job
    where worker_id is not null and worker_id not in (select id from amp_worker)
    union all
    select 'its body is missing', u.url from amp_url u
    left join amp_fetch f on f.host_id = u.host_id and f.url_id = u.id
    where f.content_hash is not null and not exists (select from amp_body b where b.hash = f.content_hash)
       or f.url_id is null and u.version is not null
    union all
    select 'the counters of a host are wrong', h.name from amp_host h left join actual a on a.host_id = h.id
    where (h.queued, h.fetched, h.failed, h.pages)
          <> (coalesce(a.queued, 0), coalesce(a.fetched, 0), coalesce(a.failed, 0), coalesce(a.pages, 0))
    union all
    select 'the counters of the crawl are wrong', 'status' from amp_totals t
    where (t.queued, t.fetched, t.failed, t.skipped, t.pages)
          <> (select coalesce(sum(queued), 0), coalesce(sum(fetched), 0), coalesce(sum(failed), 0),
                     coalesce(sum(skipped), 0), coalesce(sum(pages), 0) from actual)
       or t.unparsed <> (select count(*) from unparsed)
)
select what, count(*) as times, (array_agg(subject order by subject))[:5] as examples
from problem group by what order by what;
