-- name: index_marks
select case when has_table_privilege('amp_search', 'insert') and not current_setting('transaction_read_only')::boolean
            then amp_index_mark() else indexed_as end as mark, indexed_as
from amp_index_state;

-- name: index_some
select * from amp_index($host_id, $url_id, $max_urls);

-- name: index_done
select amp_index_done($mark);

-- name: search
select * from search($words, $max_rows);
