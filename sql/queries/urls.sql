-- name: likely_url
-- An https URL or its http twin: the one that the crawl knows, or else whose scheme its host has answered on.
select url from (values ($url::text, 1), ('http' || substr($url, 6), 2)) v (url, place)
order by exists (select from amp_url u where u.url = v.url) desc,
         exists (select from amp_robots r join amp_host h on h.id = r.host_id
                 where h.name = $host and r.scheme = split_part(v.url, ':', 1) and r.body is not null) desc, place
limit 1;

-- name: url_facts
select v.url, v.state, v.reason, v.detail, v.status, v.depth, v.redirect_to, v.final_url, u.role, u.due_at
from urls v join amp_url u on u.url = v.url where v.url = $url;

-- name: trail
-- From a seed down to the URL. A long trail keeps only its last $max_steps steps.
with recursive step (u, n) as (
    select u, 0 from amp_url u where url = $url
    union all
    select s, n + 1 from step, amp_url_at((u).found_on_host, (u).found_on_id) s where n < $max_steps and (s.id <> (u).id)
)
select (u).url, case when (u).found_on_id is null then case when (u).seed then 'seed' else 'robots.txt' end
                     else (select case when s.redirect_id = (u).id then 'redirect'
                                       when s.role = 'sitemap' then 'sitemap' else 'link' end
                           from amp_url_at((u).found_on_host, (u).found_on_id) s) end
from step order by n desc;

-- name: attempts
select fetched_at, status, reason, detail, duration_ms, size from fetches where url = $url order by attempt;

-- name: count_selection
select count(*) from amp_select_urls($urls, $host_ids, $pattern);

-- name: purge
select amp_start_purge($urls, $host_ids, $pattern);
