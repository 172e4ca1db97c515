-- name: want_product
select amp_want_product(product => $product, made_from => $made_from, recipe => $recipe, known_epoch => $epoch);

-- name: index_backlog
-- For each product that has been asked for: its recipe, and about how many pages it has yet to look at.
select c.rules, t.pages, coalesce((
    select json_object_agg(p.name, json_build_array(p.recipe,
        case when p.after_id is null then 0 else greatest(t.pages - p.walked, 1) end
        + (select coalesce(sum(cardinality(url_ids)), 0) from amp_index_job j
           where j.product = p.name and j.since <= coalesce($as_of::timestamptz, 'infinity'))))
    from amp_product p), '{}') as products
from amp_crawl c, amp_totals t;

-- name: products_asked_for
select name from amp_product;

-- name: may_index
select has_table_privilege('amp_product', 'insert') and not current_setting('transaction_read_only')::boolean;

-- name: database_time
select clock_timestamp();

-- name: apply_removal
select amp_apply_removal($products::text[]);

-- name: claim_index_job
select amp_claim_index_job($worker, $products::text[], coalesce($as_of::timestamptz, 'infinity'));

-- name: finish_index_job
select amp_finish_index_job(worker => $worker, job_id => $job, recipe => $recipe, made => $made);

-- name: current_fetches
select u.host_id, u.id as url_id, u.version as attempt, u.url, u.depth, u.role, u.parser, u.meta, f.status, f.content_type,
       f.head, f.fetched_at, f.content_hash, b.dictionary_id, b.frame
from unnest($host_ids::integer[], $url_ids::bigint[]) k (host_id, id), amp_url_at(k.host_id, k.id) u,
     lateral (select * from amp_fetch where host_id = u.host_id and url_id = u.id and attempt = u.version offset 0) f,
     lateral (select * from amp_body where hash = f.content_hash offset 0) b;

-- name: store_contents
select amp_store_contents(contents => $contents, passages => $passages);

-- name: content_changes_since
select cursor, url, change, changed_at from amp_content_change
where cursor > coalesce($cursor::bigint, 0) and changed_at >= coalesce($since::timestamptz, '-infinity')
order by cursor limit $max_rows::integer;

-- name: page_content
select title, markdown, fetched_at, problem, (
    select json_agg(json_build_array(fragment, coalesce(headings, '{}'), text) order by position)
    from amp_passage where host_id = c.host_id and url_id = c.url_id)
from amp_contents c where url = $url;

-- name: content_counts
select (select count(*) from amp_content) as contents, (select count(*) from amp_passage) as passages,
       (select count(*) from amp_derived where product = 'content' and problem is not null) as problems;
