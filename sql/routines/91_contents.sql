-- The product `content`: each page's main content as Markdown, its passages, and the feed of their changes.

drop type if exists amp_new_content, amp_new_passage cascade;
create type amp_new_content as (
    host_id integer, url_id bigint, title text, markdown text, words integer, author text,
    published_at double precision    -- seconds since 1970
);
create type amp_new_passage as (
    host_id integer, url_id bigint, position integer, fragment text,
    headings text,                   -- a line for each
    text text
);

-- The lock lasts until the commit, so a reader that sees a change sees every change before it.
create or replace function amp_publish_content_changes(urls text[], changes text[]) returns void language plpgsql as $$
begin
    if urls is not null then
        perform pg_advisory_xact_lock(amp_lock_space(), -21);
        insert into amp_content_change (url, change) select * from unnest(urls, changes);
    end if;
end $$;

create or replace function amp_store_contents(contents amp_new_content[], passages amp_new_passage[]) returns void
language plpgsql as $$
declare
    news record;
    recut text[];
begin
    with given as materialized (
        select n.*, u.url, md5(n.markdown)::uuid as digest, old.digest is null as is_new,
               (old.digest, old.title) is distinct from (md5(n.markdown)::uuid, n.title) as is_news,
               coalesce((select canonical <> u.url from amp_document
                         where host_id = u.host_id and url_id = u.id and attempt = u.version), false) as is_copy
        from unnest(contents) n cross join amp_url_at(n.host_id, n.url_id) u
        left join lateral (select digest, title from amp_content where host_id = n.host_id and url_id = n.url_id offset 0) old on true
    ), stored as (
        insert into amp_content as c (host_id, url_id, url, title, markdown, digest, words, author, published_at, is_copy)
        select host_id, url_id, url, title, markdown, digest, words, author, to_timestamp(published_at), is_copy from given
        on conflict (host_id, url_id) do update
        set (title, markdown, digest, words, author, published_at, is_copy) = (
            excluded.title, excluded.markdown, excluded.digest, excluded.words, excluded.author, excluded.published_at,
            excluded.is_copy)
    )
    select array_agg(url) as urls, array_agg(case when is_new then 'new' else 'changed' end) as changes
    into news from given where is_news;

    -- A passage keeps its id while its text lasts. Equal ones on a page are paired off in their order.
    with pair as materialized (
        select id, host_id, url_id, position, fragment, string_to_array(headings, E'\n') as headings, text
        from (select *, md5(text) as digest, row_number() over (partition by url_id, md5(text) order by position) as nth
              from unnest(passages)) n
        full join (select p.id, p.host_id, p.url_id, md5(p.text) as digest,
                          row_number() over (partition by p.url_id, md5(p.text) order by p.position) as nth
                   from unnest(contents) c,
                        lateral (select * from amp_passage where host_id = c.host_id and url_id = c.url_id offset 0) p
        ) old using (host_id, url_id, digest, nth)
    ), removed as (
        delete from amp_passage where id = any (array(select id from pair where text is null))
    ), moved as (
        update amp_passage p set (position, fragment, headings) = (n.position, n.fragment, n.headings) from pair n
        where p.id = n.id and n.text is not null and (p.position, p.fragment, p.headings) is distinct from (n.position, n.fragment, n.headings)
    ), added as (
        insert into amp_passage (host_id, url_id, position, fragment, headings, text)
        select host_id, url_id, position, fragment, headings, text from pair where id is null order by host_id, url_id, position
    )
    -- The same Markdown, cut anew, is news to a consumer that keeps passages.
    select array_agg(u.url) into recut
    from (select distinct host_id, url_id from pair where id is null or text is null) p, amp_url_at(p.host_id, p.url_id) u
    where u.url <> all (coalesce(news.urls, '{}'));
    perform amp_publish_content_changes(news.urls || recut, news.changes || array(select 'changed'::text from unnest(recut)));
end $$;

create or replace function amp_forget_content(host_ids integer[], url_ids bigint[]) returns void language plpgsql as $$
declare
    urls text[];
begin
    delete from amp_passage p using unnest(host_ids, url_ids) k (host_id, id) where p.host_id = k.host_id and p.url_id = k.id;
    with gone as (
        delete from amp_content c using unnest(host_ids, url_ids) k (host_id, id)
        where c.host_id = k.host_id and c.url_id = k.id returning c.url
    )
    select array_agg(url) into urls from gone;
    perform amp_publish_content_changes(urls, array(select 'gone' from unnest(urls)));
end $$;

create or replace function content_changes_since(cursor bigint = 0, max_rows integer = null)
returns table (cursor bigint, url text, change text, changed_at timestamptz) language sql stable
begin atomic
    select c.cursor, c.url, c.change, c.changed_at from amp_content_change c where c.cursor > coalesce($1, 0)
    order by c.cursor limit $2;
end;

create or replace view amp_contents as
select u.url, case when c.url_id is null then d.title else c.title end as title, c.markdown, c.words, c.author, c.published_at,
       (select nullif(first.url, u.url) from amp_content first
        where first.digest = c.digest and c.words > 0 order by first.is_copy, first.url_id limit 1) as duplicate_of,
       h.name as host, f.content_type, d.lang, f.fetched_at,
       (select problem from amp_derived where product = 'content' and host_id = u.host_id and url_id = u.id) as problem,
       u.host_id, u.id as url_id
from amp_url u
join amp_host h on h.id = u.host_id
join amp_fetch f on f.host_id = u.host_id and f.url_id = u.id and f.attempt = u.version
left join amp_document d on d.host_id = u.host_id and d.url_id = u.id and d.attempt = u.version
left join amp_content c on c.host_id = u.host_id and c.url_id = u.id
where amp_is_readable(u.role, d.reader, f.content_type) or c.url_id is not null;

create or replace view contents as
select url, title, markdown, words, author, published_at, duplicate_of, host, content_type, lang, fetched_at, problem
from amp_contents;

comment on view contents is 'Every current page or document, with its main content as the index stage last made it.';
comment on column contents.url is 'The page.';
comment on column contents.title is 'Its title.';
comment on column contents.markdown is 'Its main content; null until it is indexed.';
comment on column contents.words is 'How many words that has.';
comment on column contents.author is 'Whom it names as its author.';
comment on column contents.published_at is 'When it says that it was published.';
comment on column contents.duplicate_of is 'The first page with the same Markdown, if that is another.';
comment on column contents.host is 'Its host.';
comment on column contents.content_type is 'Its media type.';
comment on column contents.lang is 'The language that it declares.';
comment on column contents.fetched_at is 'When its current body was requested.';
comment on column contents.problem is 'Why it has no Markdown, if that could not be made.';

create or replace view amp_passages as
select p.id, u.url, p.position, case when p.fragment is null or strpos(u.url, '#') > 0 then u.url
                                     else u.url || '#' || p.fragment end as link,
       p.headings, p.text, h.name as host, p.host_id, p.url_id
from amp_passage p
join amp_url u on u.host_id = p.host_id and u.id = p.url_id and u.version is not null
join amp_host h on h.id = p.host_id;

create or replace view passages as
select id, url, position, link, headings, text, host from amp_passages;

comment on view passages is 'Every piece of a content, cut at its headings.';
comment on column passages.id is 'It lasts for as long as the page has this text.';
comment on column passages.url is 'The page.';
comment on column passages.position is 'Its place among the passages of its page, from 1.';
comment on column passages.link is 'The URL with the fragment of its place, or with #page=N in a PDF.';
comment on column passages.headings is 'The headings that it stands under, the outermost first.';
comment on column passages.text is 'Its Markdown.';
comment on column passages.host is 'The host of the page.';
