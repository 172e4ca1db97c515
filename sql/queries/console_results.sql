-- name: console_finding_counts
-- It steps through the index from one problem to the next, and counts up to $cap of each.
with recursive kind (problem, severity) as (
    (select problem, severity from amp_finding where state = 'open' order by problem limit 1)
    union all
    select n.* from kind k, lateral (
        select problem, severity from amp_finding where state = 'open' and problem > k.problem order by problem limit 1) n
)
select problem, severity, (select count(*) from (
    select from amp_finding where state = 'open' and problem = k.problem limit $cap::integer) f) as number
from kind k;

-- name: console_findings
-- Here and below, $any_fragment takes a target together with each target#fragment. In the index, they follow it, before chr(36).
select url, target_url, left(concat_ws(': ', place, cause), 500) as detail, is_new, 1 as pages, 1 as findings
from amp_finding
where state = 'open' and problem = $problem
  and ($target::text is null
       or left(target_url, 250) collate "C" between left($target, 250) and left($target || chr(36), 250)
          and case when $any_fragment::boolean then split_part(target_url, '#', 1) else target_url end = $target)
order by left(target_url, 250) collate "C", left(url, 250) collate "C", id offset $skip::integer limit $max_rows::integer;

-- name: console_findings_by_target
-- One finding stands for all that have its target. Those on the most pages come first.
with found as (
    select *, case when $any_fragment::boolean then split_part(target_url, '#', 1) else target_url end collate "C" as target
    from amp_finding where state = 'open' and problem = $problem
), ranked as (
    select *, dense_rank() over (partition by target order by url collate "C") as nth_page from found
)
select url, target as target_url, left(concat_ws(': ', place, cause), 500) as detail, is_new,
       case when target is null then 1 else pages end as pages, case when target is null then 1 else findings end as findings
from (select *, max(nth_page) over same as pages, count(*) over same as findings, row_number() over same as nth from ranked
      window same as (partition by target order by url collate "C", id
                      rows between unbounded preceding and unbounded following)) f
where nth = 1 or target is null
order by target is null, f.pages desc, target, url collate "C" offset $skip::integer limit $max_rows::integer;

-- name: console_findings_of_target
select count(*) from (
    select from amp_finding where state = 'open' and problem = $problem
       and left(target_url, 250) collate "C" between left($target::text, 250) and left($target || chr(36), 250)
       and case when $any_fragment::boolean then split_part(target_url, '#', 1) else target_url end = $target
    limit $cap::integer) f;

-- name: console_extractors
-- Those that have a view, and those that have records, as a parser may. Each count stops at $cap.
-- Here and below, `extractor >= ''` admits the index amp_item_extractor.
with recursive stored (name) as (
    (select extractor from amp_item where extractor >= '' order by extractor limit 1)
    union all
    select (select extractor from amp_item where extractor >= '' and extractor > s.name order by extractor limit 1)
    from stored s where s.name is not null
)
select e.name, v.name as view, coalesce(v.fields, '{}') as fields,
       (select count(*) from (
            select from amp_item i, amp_url_at(i.host_id, i.url_id) u
            where i.extractor >= '' and i.extractor = e.name and u.version = i.attempt limit $cap::integer) r) as records,
       (select count(*) from (
            select from amp_item i, amp_url_at(i.host_id, i.url_id) u, jsonb_array_elements(i.unread)
            where i.extractor = e.name and i.unread is not null and u.version = i.attempt limit $cap) r) as unread
from (select name from stored where name is not null union select extractor from amp_item_view) e
left join amp_item_view v on v.extractor = e.name order by e.name;

-- name: console_records
-- A value is cut to one character more than $max_length, so that the console can tell that it was.
-- The version is tested in a subquery: from a join the planner expects so few rows that it reads and sorts them all.
select url, coalesce(unread, '[]') as unread, (
           select coalesce(jsonb_object_agg(key, case when length(value #>> '{}') > $max_length::integer
                                                      then to_jsonb(left(value #>> '{}', $max_length + 1)) else value end), '{}')
           from jsonb_each(case jsonb_typeof(data) when 'object' then data else jsonb_build_object('data', data) end)) as data
from (select * from amp_item i
      where i.extractor >= '' and i.extractor = $extractor and (select version = i.attempt from amp_url_at(i.host_id, i.url_id))
      order by i.host_id, i.url_id, i.attempt, i.position offset $skip::integer limit $max_rows::integer) r,
     amp_url_at(r.host_id, r.url_id) u
order by r.host_id, r.url_id, r.position;

-- name: console_unread_values
select u.url, v ->> 0 as field, v ->> 1 as text, v ->> 2 as problem
from amp_item i, amp_url_at(i.host_id, i.url_id) u, jsonb_array_elements(i.unread) with ordinality e (v, n)
where i.extractor = $extractor and i.unread is not null and u.version = i.attempt
order by i.host_id, i.url_id, i.attempt, i.position, n offset $skip::integer limit $max_rows::integer;

-- name: console_page_feed
-- The feed backwards from the cursor $upto, for $cap entries. One that is no longer a change has a null there.
select cursor,
       (select case when f.gone then 'gone' else (
            select change from amp_document d where (d.host_id, d.url_id, d.attempt) = (e.host_id, e.url_id, e.attempt)) end
        from amp_fetch f where (f.host_id, f.url_id, f.attempt) = (e.host_id, e.url_id, e.attempt)) as change
from (select batch.id * 1000000 + k.n as cursor, k.*
      from (select * from amp_feed where id <= $upto::bigint / 1000000 order by id desc limit $cap::integer + 1) batch,
           unnest(batch.host_ids, batch.url_ids, batch.attempts) with ordinality k (host_id, url_id, attempt, n)
      where batch.id * 1000000 + k.n <= $upto order by batch.id desc, k.n desc limit $cap) e
order by cursor desc;

-- name: console_record_feed
select cursor, change from amp_item_change where cursor <= $upto::bigint order by cursor desc limit $cap::integer;

-- name: console_page_changes
select u.url, left(d.title, 200) as title, case when f.gone then 'gone' else d.change end as change, f.fetched_at as changed_at,
       amp_comparable_version(f.host_id, f.url_id, f.fetched_at) as version
from unnest($cursors::bigint[]) c (cursor)
cross join lateral (select host_ids[n] as host_id, url_ids[n] as url_id, attempts[n] as attempt
                    from amp_feed, cast(c.cursor % 1000000 as integer) n where id = c.cursor / 1000000) e
cross join amp_url_at(e.host_id, e.url_id) u
join amp_fetch f on (f.host_id, f.url_id, f.attempt) = (e.host_id, e.url_id, e.attempt)
left join amp_document d on (d.host_id, d.url_id, d.attempt) = (e.host_id, e.url_id, e.attempt)
order by c.cursor desc;

-- name: console_record_changes
select u.url, c.extractor, left(c.key, 200) as key, c.position, c.change, c.field, left(c.old #>> '{}', 301) as old,
       left(c.new #>> '{}', 301) as new, c.changed_at, amp_comparable_version(c.host_id, c.url_id, c.changed_at) as version
from amp_item_change c, amp_url_at(c.host_id, c.url_id) u
where c.cursor = any ($cursors::bigint[]) order by c.cursor desc;
