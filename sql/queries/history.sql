-- name: version_list
-- A URL's versions and the times that it went, the oldest first; and whether each is still stored.
select f.attempt, f.fetched_at, case when f.gone then 'gone' else d.change end as change,
       f.content_hash is not null as is_kept
from amp_url u
join amp_fetch f on f.host_id = u.host_id and f.url_id = u.id
left join amp_document d on d.host_id = u.host_id and d.url_id = u.id and d.attempt = f.attempt
where u.url = $url and (f.gone or d.attempt is not null) order by f.attempt;

-- name: versions
select f.attempt, f.fetched_at, case when f.gone then 'gone' else d.change end as change, d.title, d.text,
       array(select extractor || ': ' || data::text from amp_item i
             where i.host_id = u.host_id and i.url_id = u.id and i.attempt = f.attempt order by extractor, position) as items,
       d.description, d.recipe, f.content_type, f.head, b.dictionary_id, b.frame
from amp_url u
join amp_fetch f on f.host_id = u.host_id and f.url_id = u.id and f.attempt = any ($attempts)
left join amp_document d on d.host_id = u.host_id and d.url_id = u.id and d.attempt = f.attempt
left join amp_body b on b.hash = f.content_hash
where u.url = $url order by f.attempt;

-- name: response_at
-- The version of a URL that was current at a time; the body is null if keep_history let it go.
select f.head, b.dictionary_id, b.frame from amp_url u
cross join lateral (select version from amp_fetch where host_id = u.host_id and url_id = u.id and fetched_at <= $at
                    order by attempt desc limit 1) seen
join amp_fetch f on f.host_id = u.host_id and f.url_id = u.id and f.attempt = seen.version
left join amp_body b on b.hash = f.content_hash
where u.url = $url;

-- name: changes_since
select * from changes_since($cursor, $max_rows::integer);

-- name: last_cursor
select coalesce(max(id), 0) * 1000000 + 999999 from amp_feed;

-- name: change_counts
select change, count(*) from changes_since($cursor) group by 1;

-- name: settle_items
select amp_settle_items(follow => false, due => 'infinity');

-- name: limits_history
select jsonb_path_exists(rules, '$.*.keep_history ? (@ != "all")') from amp_crawl;
