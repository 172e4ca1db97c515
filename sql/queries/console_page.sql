-- name: console_page
select u.host_id, u.id, u.url, u.version, u.fetched_at, f.content_type, f.size, d.title, d.description, d.lang,
       d.url_id is not null as parsed
from amp_url u
left join amp_fetch f on f.host_id = u.host_id and f.url_id = u.id and f.attempt = u.version
left join amp_document d on d.host_id = u.host_id and d.url_id = u.id and d.attempt = u.version
where u.url = $url;

-- name: console_text
select text from amp_document where host_id = $host_id and url_id = $url_id and attempt = $attempt;

-- name: console_attempts
select attempt from amp_fetch where host_id = $host_id and url_id = $url_id order by attempt desc;

-- name: console_response
select attempt, fetched_at, reason, detail, head from amp_fetch where host_id = $host_id and url_id = $url_id and attempt = $attempt;

-- name: console_count_links_in
select pages, pages < $cap::integer and cardinality(aliases) < amp_max_aliases() as is_exact
from amp_aliases($url_id) aliases, lateral (select count(*) as pages from amp_linking_pages($host_id, aliases, $cap::integer)) c;

-- name: console_links_in
select url, anchor, through from amp_referrers($host_id, $url_id, $limit, $offset);

-- name: console_count_links_out
select coalesce(sum(length(kinds)), 0) from amp_link where host_id = $host_id and url_id = $url_id;

-- name: console_links_out
select t.url, t.state, t.status, t.reason, e.anchor
from (select e.*, l.part from amp_link l,
           unnest(l.target_hosts, l.target_ids, string_to_array(l.anchors, E'\n')) with ordinality e (host_id, id, anchor, n)
      where l.host_id = $host_id and l.url_id = $url_id order by l.part, e.n offset $offset limit $limit) e,
     amp_url_at(e.host_id, e.id) t
order by e.part, e.n;

-- name: console_count_items
select count(*) from amp_item where host_id = $host_id and url_id = $url_id and attempt = $attempt;

-- name: console_items
select extractor, left(pretty, $length) as data, length(pretty) as length
from (select * from amp_item where host_id = $host_id and url_id = $url_id and attempt = $attempt
      order by extractor, position offset $offset limit $limit) i, jsonb_pretty(data) pretty
order by extractor, position;
