-- name: run_start
select clock_timestamp() as at, array(select unnest(url_ids) from amp_job where $with_unparsed) as unparsed;

-- name: lost_pages
-- For each host, and each extractor on it: the pages that a run checked, and those that failed or went.
select (select name from amp_host_at(p.host_id)) as host, e.extractor, count(*) as checked,
       count(*) filter (where outcome = 'failed') as failed, count(*) filter (where outcome = 'gone') as gone,
       min(array[url, cause]) filter (where outcome <> 'confirmed') as example
from amp_known_pages($since) p, lateral (
    select null union select extractor from amp_item i where (i.host_id, i.url_id, i.attempt) = (p.host_id, p.id, p.was)
) e (extractor)
where outcome is not null
group by p.host_id, e.extractor having bool_or(outcome <> 'confirmed') order by 1, 2 nulls first;

-- name: lost_fields
-- For each host, the extractors and their fields that a run no longer found on a page, or that are on pages which failed.
-- A page that could not be parsed counts for nothing here.
select (select name from amp_host_at(p.host_id)) as host, f.extractor, f.field,
       count(*) filter (where outcome = 'confirmed' and had) as had,
       count(*) filter (where outcome = 'confirmed' and not has) as lost,
       count(*) filter (where outcome = 'failed' and has) as stale,
       count(*) filter (where outcome is distinct from 'failed' and has) as fresh,
       min(url) filter (where outcome = 'confirmed' and not has) as example,
       bool_and(before.recipe is not distinct from d.recipe) filter (where not has) is true as is_same_code
from amp_known_pages($since) p
cross join lateral (select * from amp_document where (host_id, url_id, attempt) = (p.host_id, p.id, p.version) and not is_cut offset 0) d
left join amp_whole_version_before(p.host_id, p.id, p.was + 1) before on true
cross join lateral (
    select extractor, field, bool_or(attempt = before.attempt) as had, bool_or(attempt = p.version) as has
    from (select p.version union select before.attempt) v (attempt), amp_filled_fields(p.host_id, p.id, attempt) group by 1, 2
) f
group by p.host_id, f.extractor, f.field having bool_or(not has or outcome = 'failed') order by 1, 2, 3 nulls first;

-- name: run_parse_errors
-- The pages that a run read, and those that it failed to parse. Of these: how many were parsed well before, or are new; and
-- how many an error cut short. Broken markup is no news on a new page of a host that already had some.
select count(*) as pages, count(*) filter (where has_failed) as failed,
       count(*) filter (where is_news) as newly_failed, count(*) filter (where has_failed and not is_markup) as cut,
       coalesce(min(example) filter (where is_news), min(example) filter (where has_failed and not is_markup)) as example
from (select *, has_failed and coalesce(not had_failed,
                    not (is_markup and bool_or(is_markup and had_failed is true) over (partition by host_id))) as is_news
      from (select host_id, array[url, detail] as example, reason is not distinct from 'parse_error' as has_failed,
                   case when reason = 'parse_error' then (
                       select is_partly_read and not is_cut from amp_document d
                       where (d.host_id, d.url_id, d.attempt) = (u.host_id, u.id, u.version)) end is true as is_markup,
                   case when reason = 'parse_error' then (
                       select stale from amp_document d where (d.host_id, d.url_id) = (u.host_id, u.id) and d.attempt < u.version
                       order by d.attempt desc limit 1) end as had_failed
            from amp_url u
            where version is not null and state = 'fetched' and (fetched_at >= $since or id in (select unnest($unparsed::bigint[])))
            offset 0) page) judged;

-- name: hosts_asked_since
select name from amp_host h
where name = any ($names) and exists (select from amp_url where host_id = h.id and greatest(fetched_at, refused_at) >= $since);
