-- name: admit_redirect_host
-- The host is its own origin, as an imported one is: the user did not name it.
select amp_whitelist_seeds(array[host_id], array[url], host_id, answered => true) from amp_url where url = $url;

-- name: clear_depth
update amp_url set depth = 0 where url = $url;

-- name: queue_redirect_target
select amp_requeue(array[host_id], array[id]) from amp_url where url = $url and reason = 'too_deep';

-- name: content_of_page
select markdown, author, published_at, problem from amp_contents where url = $url;

-- name: items_of_page
select extractor, jsonb_agg(data order by position) from items where url = $url group by 1 order by 1;
