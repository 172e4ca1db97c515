-- The functions that users search with, and the mode `all`. That needs no worker: each search first indexes what is new.

-- It differs whenever a page may have been parsed, or gone, in between.
create or replace function amp_index_mark() returns text language sql
return (select concat_ws(' ', epoch, pages, unparsed, (select last_value from amp_job_id_seq)) from amp_crawl, amp_totals);

-- A tsvector stops at 1 MB, so a page that would pass that is cut shorter until it fits.
create or replace function amp_search_vector(language regconfig, title text, description text, body text) returns tsvector
language plpgsql stable as $$
declare
    most integer := 150000;
begin
    loop
        begin
            return setweight(to_tsvector(language, left(coalesce(title, ''), most)), 'A')
                   || setweight(to_tsvector(language, left(coalesce(description, ''), most)), 'B')
                   || to_tsvector(language, left(coalesce(body, ''), most));
        exception when program_limit_exceeded then
            most := most / 2;
        end;
    end loop;
end $$;

-- Indexes what is new among the `urls` URLs after a key. Returns the last of those, or nulls at the end.
create or replace function amp_index(inout after_host integer, inout after_id bigint, urls integer, out indexed integer)
language plpgsql as $$
declare
    used text[];
begin
    perform pg_advisory_xact_lock(amp_lock_space(), -4);
    with url as materialized (
        select host_id, id, version from amp_url where (host_id, id) > (after_host, after_id) order by host_id, id limit urls
    ), dropped as (
        delete from amp_search s using url where url.version is null and s.host_id = url.host_id and s.url_id = url.id
    ), added as (
        insert into amp_search (host_id, url_id, digest, language, words)
        select d.host_id, d.url_id, d.mark, d.language,
               amp_search_vector(d.language::regconfig, d.title, d.description, d.text)
        from url, lateral (select *, amp_language(lang) as language,
                                  digest # (text is null)::integer # hashtextextended(concat(lang, ' ', description), 0) as mark
                           from amp_document
                           where host_id = url.host_id and url_id = url.id and attempt = url.version offset 0) d
        where coalesce(d.title, d.text) is not null and not exists (
            select from amp_search s where s.host_id = d.host_id and s.url_id = d.url_id and s.digest = d.mark offset 0)
        on conflict (host_id, url_id) do update
        set (digest, language, words) = (excluded.digest, excluded.language, excluded.words)
        returning language
    )
    select last.host_id, last.id, count, languages into after_host, after_id, indexed, used
    from (select count(*), array_agg(distinct language) as languages from added) a
    left join (select * from url order by host_id desc, id desc limit 1) last on true;
    if used is not null then
        insert into amp_language_used select unnest(used) on conflict do nothing;
    end if;
end $$;

create or replace function amp_index_done(mark text) returns void language sql
begin atomic
    update amp_index_state set indexed_as = mark;
end;

-- The pages that have all the words only if some are looked for within what PostgreSQL's parser takes as a whole or
-- passes over: a dotted name, a path, angle brackets, a Chinese sentence. The terms only say where to look, and the
-- current text decides, so it does no harm that they may be out of date. None for a question with operators.
create or replace function amp_match_within_words(question text, max_results integer, under text)
returns table (host_id integer, url_id bigint) language sql stable set enable_seqscan = off set jit = off
begin atomic
    with asked as materialized (
        select l.language, array_agg(q.term) as terms, websearch_to_tsquery(l.language::regconfig, question) as query
        from amp_term_totals l, amp_terms(l.language, question, true) q
        where question !~* '"|(^|\s)-|\sor\s' group by l.language
    )
    select t.host_id, t.url_id
    from asked a,
         lateral (select host_id, url_id, url from amp_page_terms where terms @> a.terms offset 0) t,
         lateral (select words from amp_search
                  where host_id = t.host_id and url_id = t.url_id and (numnode(a.query) = 0 or not words @@ a.query) offset 0) s,
         amp_url_at(t.host_id, t.url_id) u,
         lateral (select lower(concat_ws(' ', title, description, text)) as text from amp_document
                  where host_id = t.host_id and url_id = t.url_id and attempt = u.version offset 0) d
    where amp_is_under(t.url, under) and not exists (
        select from regexp_split_to_table(lower(question), '\s+') word, plainto_tsquery(a.language::regconfig, word) query
        where strpos(d.text, word) = 0 and case when numnode(query) > 0 then not s.words @@ query
                                                else exists (select from amp_terms(a.language, word, true)) end)
    limit max_results;
end;

create or replace function amp_search_all(words text, max_results integer, under text)
returns table (host_id integer, url_id bigint, url text, title text, score real, snippet text) language plpgsql as $$
declare
    mark text;
    place record;
    given integer;
begin
    if has_table_privilege('amp_search', 'insert') and not current_setting('transaction_read_only')::boolean then
        mark := amp_index_mark();
        if mark is distinct from (select indexed_as from amp_index_state) then
            place := amp_index(0, 0, 10000);
            while place.after_id is not null loop
                place := amp_index(place.after_host, place.after_id, 10000);
            end loop;
            perform amp_index_done(mark);
        end if;
    end if;

    -- Relevance is how often and how prominently the words occur, then how close together. A page of
    -- average rank keeps its score, and one with a hundred times that gains a half.
    return query
    with hit as (
        select s.host_id, s.url_id, l.language, q.query,
               ((ts_rank(s.words, q.query, 1) + ts_rank_cd(s.words, q.query, 1 | 32))
                * (1 + 0.11 * ln(1 + coalesce(r.rank * (select pages from amp_totals), 1))))::real as score
        from amp_language_used l
        cross join websearch_to_tsquery(l.language::regconfig, amp_search_all.words) q (query)
        cross join lateral (select * from amp_search s where s.words @@ q.query and s.language = l.language offset 0) s
        left join amp_rank r on r.host_id = s.host_id and r.url_id = s.url_id
        where numnode(q.query) > 0
          and (under is null or amp_is_under((select u.url from amp_url_at(s.host_id, s.url_id) u), under))
        order by 5 desc, s.url_id limit max_results
    )
    select u.host_id, u.id, u.url, d.title, hit.score,
           ts_headline(hit.language::regconfig, replace(left(coalesce(d.text, d.description, ''), 150000), E'\n', ' '), hit.query,
                       'StartSel=«, StopSel=», MaxFragments=2, MaxWords=18, MinWords=8, FragmentDelimiter=" … "')
    from hit join amp_url u on u.host_id = hit.host_id and u.id = hit.url_id
    join amp_document d on d.host_id = u.host_id and d.url_id = u.id and d.attempt = u.version
    order by hit.score desc, u.id;

    get diagnostics given = row_count;
    return query select w.host_id, w.url_id, h.url, h.title, 0::real, h.snippet
                 from amp_match_within_words(words, max_results - given, under) w, amp_hit(w.host_id, w.url_id, words, '«»') h
                 order by w.url_id;
end $$;

-- As search(), with a link to each page's best passage.
create or replace function search_hits(words text, max_results integer = 10, mode text = 'all', under text = null)
returns table (url text, title text, score real, snippet text, link text) language plpgsql set jit = off as $$
begin
    if mode = 'all' then
        return query select a.url, a.title, a.score, a.snippet, (select h.link from amp_hit(a.host_id, a.url_id, words, '«»') h)
                     from amp_search_all(words, max_results, under) a;
    elsif mode is distinct from 'any' then
        raise invalid_parameter_value using message = format('In SQL the mode of a search is all or any, not %s', mode);
    elsif not exists (select from amp_product where name = 'terms') then
        raise object_not_in_prerequisite_state using
            message = 'The crawl has not been indexed for the mode any', hint = 'Its owner can run: ampelopsis index';
    else
        return query select h.url, h.title, r.score::real, h.snippet, h.link
                     from amp_rank_by_terms(words, max_results, under) r, amp_hit(r.host_id, r.url_id, words, '«»') h
                     order by r.score desc, r.url_id;
    end if;
end $$;

create or replace function search(words text, max_results integer = 10, mode text = 'all', under text = null)
returns table (url text, title text, score real, snippet text) language plpgsql as $$
begin
    if mode = 'all' then
        return query select a.url, a.title, a.score, a.snippet from amp_search_all(words, max_results, under) a;
    else
        return query select h.url, h.title, h.score, h.snippet from search_hits(words, max_results, mode, under) h;
    end if;
end $$;
