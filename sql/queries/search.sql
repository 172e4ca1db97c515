-- name: index_marks
select case when has_table_privilege('amp_search', 'insert') and not current_setting('transaction_read_only')::boolean
            then amp_index_mark() else indexed_as end as mark, indexed_as
from amp_index_state;

-- name: index_some
select * from amp_index($host_id, $url_id, $max_urls);

-- name: index_done
select amp_index_done($mark);

-- name: search
select * from search_hits($words, $max_rows, $mode, $under);

-- name: store_terms
select amp_store_terms(host_ids => $host_ids, url_ids => $url_ids);

-- name: rank_by_terms
select * from amp_rank_by_terms($words, $max_rows, $under, $max_scored);

-- name: show_hits
select h.url, h.title, k.score::real, h.snippet, h.link
from unnest($host_ids::integer[], $url_ids::bigint[], $scores::float8[], $positions::integer[])
     with ordinality k (host_id, url_id, score, position, place),
     amp_hit(k.host_id, k.url_id, $words, $marks, nullif(k.position, 0)) h
order by k.place;
