-- Pages as they were, and pages that repeat each other.

create or replace function pages_at(moment timestamptz)
returns table (
    url text, host text, status integer, content_type text, size integer, content_hash text, headers jsonb,
    fetched_at timestamptz, title text, description text, lang text, text text, noindex boolean, declared_canonical text
) language sql stable
begin atomic
    select u.url, h.name, f.status::integer, f.content_type, f.size, encode(f.content_hash, 'hex'), amp_headers(f.head),
           f.fetched_at, d.title, d.description, d.lang, d.text, d.noindex, d.canonical
    from amp_url u join amp_host h on h.id = u.host_id
    cross join lateral (select version from amp_fetch
                        where host_id = u.host_id and url_id = u.id and fetched_at <= moment order by attempt desc limit 1) seen
    join amp_fetch f on f.host_id = u.host_id and f.url_id = u.id and f.attempt = seen.version and f.content_hash is not null
    left join amp_document d on d.host_id = u.host_id and d.url_id = u.id and d.attempt = f.attempt;
end;

-- The share of runs of three words that two texts have in common.
create or replace function amp_resemblance(a text, b text) returns double precision language sql immutable parallel safe
return (
    select avg((sides = 3)::integer)
    from (select bit_or(side) as sides
          from (select side, concat_ws(' ', word, lead(word) over text, lead(word, 2) over text) as run
                from (values (1, a), (2, b)) v (side, text),
                     string_to_table(replace(left(v.text, 100000), E'\n', ' '), ' ') with ordinality w (word, n)
                window text as (partition by side order by n)) runs
          group by run collate "C") shared
);

-- Comparing all pairs would take for ever. A page is compared with its neighbours in length among the
-- pages of its host that share its title, or the start or the end of its longest block.
create or replace view duplicates as
with page as materialized (
    select u.host_id, u.id, u.version, u.url, array[u.depth, u.id] as place, f.content_hash, d.title,
           amp_canonical(u.url, d.canonical) as canonical_url, octet_length(d.text) as length,
           (select array[left(block, 60), right(block, 60)] from string_to_table(d.text, E'\n') block
            order by octet_length(block) desc limit 1) as ends
    from amp_url u
    join amp_fetch f on f.host_id = u.host_id and f.url_id = u.id and f.attempt = u.version
    left join amp_document d on d.host_id = u.host_id and d.url_id = u.id and d.attempt = u.version
), exact as materialized (
    select *, first_value(url) over (partition by content_hash order by url <> canonical_url, place) as first_url from page
), pair as materialized (
    select distinct id, other_id from (
        select id, length, lag(id) over alike as other_id, lag(length) over alike as other_length
        from exact, unnest(title || ends) with ordinality k (key, n)
        where url = first_url and url = canonical_url and length > 0 and key <> ''
        window alike as (partition by host_id, n, key collate "C" order by length, place)
    ) neighbours where other_length >= length * 0.9
)
select url, first_url as original_url, 'exact' as kind from exact where url <> first_url
union all
select url, canonical_url, 'canonical' from exact where url = first_url and url <> canonical_url
union all
select distinct on (1) case when a.place > b.place then a.url else b.url end,
       case when a.place > b.place then b.url else a.url end, 'near'
from pair join page a on a.id = pair.id join page b on b.id = pair.other_id
where (select amp_resemblance(x.text, y.text) >= 0.85 from amp_document x, amp_document y
       where (x.host_id, x.url_id, x.attempt) = (a.host_id, a.id, a.version)
         and (y.host_id, y.url_id, y.attempt) = (b.host_id, b.id, b.version));

comment on view duplicates is 'Every page that repeats another. It compares all pages each time that it is read.';
comment on column duplicates.url is 'The copy.';
comment on column duplicates.original_url is 'The page that it names as canonical, or else the one nearer to a seed.';
comment on column duplicates.kind is 'The first that fits of exact (the same bytes), canonical, and near (nearly the same text).';
