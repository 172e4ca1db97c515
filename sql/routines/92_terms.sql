-- The product `terms`, and ranking by BM25. Pages and questions are cut into terms by the same function. Each language
-- has its own terms and statistics, since what is a rare word in one is a stop word in another.

-- The text search configuration for a language tag.
create or replace function amp_language(tag text) returns text language sql immutable
return coalesce('{
    "ar": "arabic", "ca": "catalan", "da": "danish", "de": "german", "el": "greek", "en": "english", "es": "spanish",
    "eu": "basque", "fi": "finnish", "fr": "french", "ga": "irish", "hi": "hindi", "hu": "hungarian", "hy": "armenian",
    "id": "indonesian", "it": "italian", "lt": "lithuanian", "nb": "norwegian", "ne": "nepali", "nl": "dutch",
    "nn": "norwegian", "no": "norwegian", "pt": "portuguese", "ro": "romanian", "ru": "russian", "sr": "serbian",
    "sv": "swedish", "ta": "tamil", "tr": "turkish", "yi": "yiddish"
}'::jsonb ->> substring(lower(coalesce(tag, 'en')) from '^[a-z]*'), 'simple');

-- The words that a reader sees in some Markdown, on one line. Within code nothing is markup.
create or replace function amp_plain_text(markdown text) returns text language sql immutable
return btrim(regexp_replace(regexp_replace(regexp_replace(regexp_replace(markdown, '</?(?:su[bp]|br)>', '\& ', 'g'),
    '```((?:[^`]|``?[^`])*)```|`([^`\n]+)`|\\([!-/:-@[-`{-~])|\]\((?:[^()\\\s]|\\.|\([^()\s]*\))*\)|!?\[|[]*`]|'
    '</?(?:strong|em|del|su[bp]|br)>', '\1\2\3', 'g'), '(?n)^(?:[->] )*#+ |^ +##+ ', ' ', 'g'), '[\s\x02\x03]+', ' ', 'g'));

-- The words of a text with their terms, less stop words. A word may come in several rows.
--
-- All punctuation ends a word, and two that a dot or an underscore joins are also a term together. Scripts that put no
-- spaces between words give each pair of characters, and each character; a question needs only its pairs.
create or replace function amp_terms(language text, content text, is_question boolean = false)
returns table (word text, term bigint, count integer) language sql stable rows 100
begin atomic
    with chunk as materialized (
        select chunk, count(*)::integer as count, octet_length(chunk) > length(chunk)
               and chunk ~ '^[\u0e00-\u0eff\u3005-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]' as is_unspaced
        from string_to_table(regexp_replace(
            regexp_replace(normalize(replace(content, U&'\00ad', ''), nfkc),
                '[\x01-,/:-@[-^`{-\u00bf\u00d7\u00f7\u060c\u061b\u061f\u0964\u0965\u2000-\u2bff\u2e00-\u2e7f\u3000-\u3004'
                '\u3008-\u303f\u30fb\ufe00-\ufe6f\ufeff\U0001f000-\U0001faff-]+', ' ', 'g'),
            '[\u0e00-\u0eff\u3005-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]+', ' \& ', 'g'), ' ') chunk
        where chunk <> '' group by chunk
    ), part as materialized (
        select p.part, p.next, c.count, c.is_unspaced, c.is_unspaced and p.part = c.chunk as is_alone
        from chunk c, lateral (
            select case when c.is_unspaced then string_to_array(c.chunk, null)
                        else string_to_array(replace(c.chunk, '_', '.'), '.') end offset 0) a (parts),
            unnest(a.parts, a.parts[2:]) p (part, next)
        where p.part <> ''
    )
    select word, hashtextextended(language || ' ' || stem, 0), count from (
        select part, (ts_lexize((select ('pg_catalog.' || case language when 'simple' then language
                                                          else language || '_stem' end)::regdictionary), left(part, 100)))[1], count
        from part where not is_unspaced
        union all
        select part, part, count from part where is_unspaced and (is_alone or not is_question)
        union all
        select case when is_unspaced then part || next else part || '.' || next end, lower(part || '.' || next), count
        from part where next <> ''
    ) found (word, stem, count) where stem is not null;
end;

-- Takes the pages `old` out of the statistics, and puts `new` in.
create or replace function amp_count_terms(old amp_page_terms[], new amp_page_terms[]) returns void language plpgsql as $$
declare
    unused bigint[];
begin
    perform pg_advisory_xact_lock(amp_lock_space(), -22);
    with page as materialized (
        select -1 as sign, language, length, terms from unnest(old) union all select 1, language, length, terms from unnest(new)
    ), totals as (
        insert into amp_term_totals as t select language, sum(sign), sum(sign * length) from page group by language
        on conflict (language) do update set (pages, length) = (t.pages + excluded.pages, t.length + excluded.length)
    ), counted as (
        insert into amp_term as t select term, sum(sign) from page, unnest(terms) term group by term having sum(sign) <> 0
        on conflict (term) do update set pages = t.pages + excluded.pages returning t.*
    )
    select array_agg(term) into unused from counted where pages = 0;
    delete from amp_term where term = any (unused);
end $$;

create or replace function amp_remove_terms(host_ids integer[], url_ids bigint[]) returns amp_page_terms[] language sql
begin atomic
    with gone as (
        delete from amp_page_terms t using unnest(host_ids, url_ids) k (host_id, id)
        where t.host_id = k.host_id and t.url_id = k.id returning t
    )
    select array_agg(t) from gone;
end;

create or replace function amp_forget_terms(host_ids integer[], url_ids bigint[]) returns void language sql
return amp_count_terms(amp_remove_terms(host_ids, url_ids), null);

-- Makes these pages' terms from their contents and descriptions. A title counts twice.
create or replace function amp_store_terms(host_ids integer[], url_ids bigint[]) returns void language plpgsql as $$
declare
    old amp_page_terms[] := amp_remove_terms(host_ids, url_ids);
    new amp_page_terms[];
begin
    with added as (
        insert into amp_page_terms as t (host_id, url_id, url, is_copy, digest, language, length, terms, counts)
        select c.host_id, c.url_id, c.url, c.is_copy, case when c.words > 0 then c.digest else md5(c.url)::uuid end, d.language, found.*
        from unnest(host_ids, url_ids) k (host_id, id), amp_url_at(k.host_id, k.id) u,
             lateral (select * from amp_content where host_id = k.host_id and url_id = k.id offset 0) c,
             lateral (select amp_language(lang) as language, description from amp_document
                      where host_id = k.host_id and url_id = k.id and attempt = u.version offset 0) d,
             lateral (select sum(count), array_agg(term), array_agg(count) from (
                          select term, sum(count)::integer as count
                          from amp_terms(d.language, concat_ws(' ', c.title, c.title, d.description, amp_plain_text(c.markdown)))
                          group by term) summed having count(*) > 0) found
        returning t
    )
    select array_agg(t) into new from added;
    perform amp_count_terms(old, new);
end $$;

drop type if exists amp_ranked cascade;
create type amp_ranked as (host_id integer, url_id bigint, score double precision, digest uuid, is_copy boolean);

-- Whether a URL is `under` or lies below it. That may lack its scheme, and null holds every URL.
create or replace function amp_is_under(url text, under text) returns boolean language sql immutable
return under is null or starts_with(
    translate(case when under ~ '^https?://' then url else substr(url, strpos(url, '://') + 3) end, '?#', '//') || '/',
    rtrim(translate(under, '?#', '//'), '/') || '/');

-- The terms of a question that some page has, each with its inverse document frequency.
create or replace function amp_question_terms(question text) returns table (term bigint, weight double precision)
language sql stable
begin atomic
    select distinct q.term, ln(1 + (l.pages - t.pages + 0.5::float8) / (t.pages + 0.5))
    from amp_term_totals l, amp_terms(l.language, question, true) q, lateral (select pages from amp_term where term = q.term offset 0) t;
end;

-- The best pages by BM25, with its usual k1 = 1.2 and b = 0.75, and one of each set of duplicates.
--
-- It goes through the terms from the rarest, and scores the pages that each adds. It ends when the terms that are left
-- cannot lift a page into the results (MaxScore). Once they cannot make a page the first, they add only `spare` more
-- pages, so a common word beside a rare one does not cost a pass over the crawl. With `max_scored` it stops at
-- that many pages in any case, and then says that the results are the best of a sample.
create or replace function amp_rank_by_terms(question text, max_results integer, under text, max_scored integer = null)
returns table (host_id integer, url_id bigint, score double precision, digest uuid, is_copy boolean, is_of_sample boolean)
language plpgsql stable
set enable_seqscan = off set synchronize_seqscans = off set jit = off set plan_cache_mode = force_generic_plan as $$
#variable_conflict use_column
declare
    asked bigint[];
    weights double precision[];
    best amp_ranked[] := '{}';
    reach double precision;
    is_settled boolean;
    is_common boolean;
    spare bigint := 2000 + coalesce(max_results, 1e9);
    scored bigint;
    unspent bigint := max_scored;
    mean_length double precision := (select sum(length) / nullif(sum(pages), 0) from amp_term_totals);
begin
    select array_agg(term order by weight desc, term), array_agg(weight order by weight desc, term) into asked, weights
    from amp_question_terms(question);
    for n in 1 .. coalesce(cardinality(asked), 0) loop
        reach := 2.2 * (select sum(weight) from unnest(weights[n:]) weight);
        exit when (best[max_results]).score >= reach or spare = 0 or unspent = 0;
        is_settled := coalesce((best[1]).score >= reach, false);
        -- The index lists every match before it gives the first. Where most pages match, reading the table can stop sooner.
        is_common := (select pages * 2 > (select sum(pages) from amp_term_totals) from amp_term where term = asked[n]);
        with page as materialized (
            select t.host_id, t.url_id, (
                       select sum(q.weight * 2.2 * count / (count + 1.2 * (0.25 + 0.75 * t.length / mean_length)))
                       from unnest(asked[n:], weights[n:]) q (term, weight),
                            lateral (select t.counts[array_position(t.terms, q.term)] offset 0) c (count)
                   ) as score, t.digest, t.is_copy
            from (select * from amp_page_terms where not is_common and terms @> asked[n:n]
                  union all select * from amp_page_terms where is_common and asked[n] = any (terms)) t
            where (n = 1 or not t.terms && asked[:n - 1]) and amp_is_under(t.url, under)
            limit least(case when is_settled then spare end, unspent)
        )
        select (select count(*) from page), array(
            select row(p.*)::amp_ranked from (
                select distinct on (digest) * from (select * from page union all select * from unnest(best)) p
                order by digest, is_copy, score desc, url_id) p
            order by score desc, url_id limit max_results)
        into scored, best;
        spare := spare - case when is_settled then scored else 0 end;
        unspent := unspent - scored;
    end loop;
    return query select *, coalesce(unspent = 0, false) from unnest(best);
end $$;

-- The positions of a page's passages that are worth cutting into terms, which is slow: all of a short page's, and of a long
-- one's those that best match a question's words and their beginnings.
create or replace function amp_likely_passages(host integer, page bigint, language text, question text) returns setof integer
language sql stable
begin atomic
    with passage as materialized (
        select position, lower(text) as text from amp_passage where host_id = host and url_id = page
    ), asked as materialized (
        select distinct lower(spelling) as start
        from amp_terms(language, question, true), unnest(array[word, left(word, greatest(4, length(word) - 3))]) spelling
        where strpos(word, '.') = 0
    ), found as (
        select position, n / (n + 1.2) * ln(1 + (select count(*) from passage)::float8 / count(*) over (partition by start)) as weight
        from passage, asked, lateral (select (length(text) - length(replace(text, start, ''))) / length(start)) counted (n)
        where strpos(text, start) > 0
    )
    select position from passage left join found using (position)
    group by position order by sum(weight) desc nulls last, position limit 25;
end;

-- The passage of a page that best answers a question, and those of its words that match, the weightiest first.
-- Position 0 is the page's description. A word weighs more the fewer of the page's passages have it.
-- With the position of a `chosen` passage, it is that one.
create or replace function amp_best_passage(host integer, page bigint, language text, description text, question text, chosen integer)
returns table (fragment text, text text, words text[]) language sql stable
begin atomic
    with passage as materialized (
        select position, fragment, amp_plain_text(text) as text from amp_passage
        where host_id = host and url_id = page and position = any (
            case when chosen is null then array(select amp_likely_passages(host, page, language, question)) else array[chosen] end)
        union all select 0, null, translate(description, E'\x02\x03', '') where description <> '' and chosen is null
    ), found as materialized (
        select p.position, array_agg(t.word) as words, sum(t.count) / (sum(t.count) + 1.2)
               * ln(1 + (select count(*) from passage)::float8 / count(*) over (partition by t.term)) as weight
        from passage p, amp_terms(language, p.text) t
        where t.term = any (array(select term from amp_terms(language, question, true))) group by p.position, t.term
    )
    select p.fragment, p.text,
           array(select word from found f, unnest(f.words) word where f.position = p.position order by f.weight desc, word)
    from (select p.* from passage p left join (select position, sum(weight) as score from found group by position) s using (position)
          order by s.score desc nulls last, p.position = 0, p.position limit 1) p;
end;

-- The stretch of a text around the first of `words`, with each of them between the two characters of `marks`.
create or replace function amp_snippet(content text, words text[], marks text) returns text language plpgsql immutable as $$
declare
    place integer := greatest(strpos(content, coalesce(words[1], '')) - 80, 1);
    snippet text := substr(content, place, 260);
begin
    if place > 1 then
        snippet := '… ' || regexp_replace(snippet, '^\S{0,30} ', '');
    end if;
    if place + 260 <= length(content) then
        snippet := regexp_replace(snippet, ' \S{0,30}$', '') || ' …';
    end if;
    -- A word holds no punctuation but dots, and those may match the underscore that they stand for.
    -- Pairs of characters overlap, so a run of them is marked as one.
    return coalesce(regexp_replace(snippet, (
        select nullif(concat_ws('|', '(?<![[:alnum:]])(?:' || spaced || ')(?![[:alnum:]])',
                                '(?:' || pairs || ')(?:.(?<=' || pairs || '))*'), '')
        from (select string_agg(word, '|') filter (where not is_unspaced), string_agg(word, '|') filter (where is_unspaced)
              from unnest(words[:50]) word, lateral (select word ~ '^[\u0e00-\u0eff\u3005-\U0003ffff]') script (is_unspaced)
              where length(word) <= 100) listed (spaced, pairs)), left(marks, 1) || '\&' || right(marks, 1), 'g'), snippet, '');
end $$;

-- How a page is shown as a hit. No row if it has gone since it was indexed.
create or replace function amp_hit(host integer, page bigint, question text, marks text, chosen integer = null)
returns table (url text, title text, snippet text, link text) language sql stable
begin atomic
    select u.url, d.title, amp_snippet(p.text, p.words, marks),
           case when p.fragment is null or strpos(u.url, '#') > 0 then u.url else u.url || '#' || p.fragment end
    from amp_url_at(host, page) u
    cross join lateral (select * from amp_document where host_id = host and url_id = page and attempt = u.version offset 0) d
    left join amp_best_passage(host, page, amp_language(d.lang), d.description, question, chosen) p on true;
end;
