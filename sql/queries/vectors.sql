-- name: passages_to_embed
with passage as materialized (
    select k.host_id, k.url_id, p.position, concat_ws(E'\n', left(c.title, 200),
           nullif(left(array_to_string(array_remove(p.headings, c.title), E'\n'), 300), ''),
           amp_plain_text(left(p.text, ($most - p.before)::integer))) as text
    from unnest($host_ids::integer[], $url_ids::bigint[]) k (host_id, url_id),
         lateral (select title from amp_content where host_id = k.host_id and url_id = k.url_id offset 0) c,
         -- Even the shortest passage costs the model its title and headings.
         lateral (select *, sum(greatest(length(text), 200)) over (order by position) - greatest(length(text), 200) as before
                  from amp_passage where host_id = k.host_id and url_id = k.url_id) p
    where p.before < $most
)
select p.*, md5(p.text) as digest, (
    select vector::text from amp_vector v
    where v.host_id = p.host_id and v.url_id = p.url_id and v.recipe = $recipe and v.digest = md5(p.text)::uuid limit 1) as vector
from passage p;

-- name: store_vectors
select amp_store_vectors($host_ids::integer[], $url_ids::bigint[], $recipe::bigint, $made::json);

-- name: has_vectors
select exists (select from amp_vector where recipe = $recipe);

-- name: index_vectors
select amp_index_vectors($recipe::bigint, $dimensions::integer);

-- name: nearest_vectors
select v.host_id, v.url_id, v.position, c.digest, c.is_copy, array_send(v.vector)
from amp_nearest_vectors($recipe::bigint, $vector::real[]) v,
     lateral (select digest, is_copy, url from amp_content where host_id = v.host_id and url_id = v.url_id offset 0) c
where amp_is_under(c.url, $under::text);

-- name: scan_vectors
select v.host_id, v.url_id, v.position, c.digest, c.is_copy, array_send(v.vector)
from (select * from amp_vector
      where (host_id, url_id, position) > ($host_id::integer, $url_id::bigint, $position::integer)
      order by host_id, url_id, position offset 0) v,
     lateral (select digest, is_copy, url from amp_content where host_id = v.host_id and url_id = v.url_id offset 0) c
where v.recipe = $recipe and cardinality(v.vector) = $dimensions and amp_is_under(c.url, $under::text)
order by v.host_id, v.url_id, v.position limit $max_rows;
