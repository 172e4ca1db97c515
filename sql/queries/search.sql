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

-- name: has_product
select exists (select from amp_product where name = $product);
