-- Ending faceted lists. policy/facets.py makes the evidence, and explains terms, siblings and finds.
--
-- Two parameters are *filters* if links add each to pages that have the other. A board and its topics, or an article
-- and its revisions, come in one order only, so they are not. On a path with filters:
--   * a URL with two or more waits for the host's other URLs;
--   * one spelling stands for the others, once their order has been seen not to matter;
--   * a URL with three or more is cut while its list is exhausted, unless something speaks for it.
-- All of it happens under the host's lock, in the transaction that stores the page's links.

drop type if exists amp_listing cascade;
create type amp_listing as (host_id integer, url_id bigint, evidence text);

-- Whether the crawl may go without a URL: it was never requested, and nobody asked for it by name.
create or replace function amp_is_dispensable(u amp_url) returns boolean language sql immutable
return u.attempts + u.hops = 0 and u.role = 'page' and u.priority in (0, -1) and u.meta is null and u.parser is null
       and not (u.seed or u.in_sitemap or u.urgent or u.needed or u.insist);

-- The rows of amp_facet that speak for the difference between two orders of the same terms.
create or replace function amp_moved_names(one text[], other text[]) returns text[] language sql immutable
return array(
    select split_part(a, '=', 1) from unnest(one, other) t (a, b) where split_part(a, '=', 1) <> split_part(b, '=', 1)
    union
    select split_part(a.term, '=', 1) || '[]'
    from (select term, row_number() over (order by split_part(term, '=', 1), n) from unnest(one) with ordinality t (term, n)) a
    join (select term, row_number() over (order by split_part(term, '=', 1), n) from unnest(other) with ordinality t (term, n)) b
    using (row_number) where a.term <> b.term);

-- Notes which parameters a page's links add to its own. Returns the filters of its path.
create or replace function amp_learn_filters(host integer, at_path uuid, has text[], adds text[]) returns text[]
language plpgsql as $$
begin
    insert into amp_facet as f (host_id, path, name, beside)
    select host, at_path, name, has from unnest(adds) name where cardinality(has) > 0
    on conflict (host_id, path, name) do update set beside = array(select distinct unnest(f.beside || has))
    where not f.beside @> has;
    return array(
        select f.name from amp_facet f
        where f.host_id = host and f.path = at_path and exists (
            select from amp_facet g
            where g.host_id = host and g.path = at_path and g.name = any (f.beside) and f.name = any (g.beside))
        order by f.name);
end $$;

-- Compares a newly parsed page with another spelling of it. Returns whether that settles what was open.
create or replace function amp_weigh_order(page amp_combination) returns boolean language plpgsql as $$
declare
    weighed record;
begin
    with other as (
        select terms, digest = page.digest as is_same from amp_combination
        where host_id = page.host_id and selection = page.selection and url_id <> page.url_id and digest is not null
        order by url_id limit 1
    ), counted as (
        insert into amp_facet as f (host_id, path, name, same, different)
        select page.host_id, page.path, name, is_same::integer, (not is_same)::integer
        from other, unnest(amp_moved_names(page.terms, other.terms)) name
        on conflict (host_id, path, name) do update
        set same = f.same + excluded.same, different = f.different + excluded.different
        returning same, different
    )
    select bool_or(is_same and same = 3 and different = 0) as proven,
           bool_or(not is_same and same >= 3 and different = 1) as refuted
    into weighed from counted, other;
    if weighed.refuted then
        perform amp_requeue(array_agg(u.host_id), array_agg(u.id))
        from amp_combination c, amp_url_at(c.host_id, c.url_id) u
        where c.host_id = page.host_id and c.path = page.path and u.reason = 'duplicate' and u.redirect_id is not null;
    end if;
    return coalesce(weighed.proven or weighed.refuted, false);
end $$;

-- Skips those of these URLs for which an earlier spelling can stand.
create or replace function amp_merge_spellings(host integer, url_ids bigint[], kept text[]) returns void
language plpgsql as $$
begin
    with twin as materialized (
        select c.url_id, first.id, first.url
        from unnest(url_ids) k (id), amp_url_at(host, k.id) u,
             lateral (select * from amp_combination where host_id = host and url_id = k.id offset 0) c,
             lateral (
                 select t.id, t.url, o.terms
                 from (select * from amp_combination where host_id = host and selection = c.selection offset 0) o,
                      amp_url_at(host, o.url_id) t
                 where t.state = 'queued' or t.state = 'fetched' and t.version is not null
                 order by t.state = 'queued', t.depth, t.id limit 1) first
        where u.state = 'queued' and amp_is_dispensable(u) and case when first.id <> u.id then (
            select bool_and(coalesce(f.same >= 3 and f.different = 0, false) and rtrim(moved, '[]') <> all (kept))
            from unnest(amp_moved_names(c.terms, first.terms)) moved
            left join amp_facet f on f.host_id = host and f.path = c.path and f.name = moved) end
    )
    update amp_url u
    set state = 'skipped', reason = 'duplicate', redirect_host = host, redirect_id = twin.id, due_at = null,
        detail = 'in another order, which has never changed a page here, its parameters are those of ' || twin.url
    from twin, amp_url_tid(host, twin.url_id) place where u.ctid = place;
end $$;

-- Skips those of these URLs that have three filters or more, in an exhausted list, and nothing to speak for them.
-- A link from another path does: somebody chose that combination. The index of links needs a bitmap scan.
create or replace function amp_cut_combinations(host integer, url_ids bigint[]) returns void
language plpgsql set enable_bitmapscan = on as $$
begin
    with spent as materialized (
        select u.id, c.selection, split_part(u.url, '?', 1) as path, l.filters
        from unnest(url_ids) k (id), amp_url_at(host, k.id) u,
             lateral (select * from amp_combination where host_id = host and url_id = k.id offset 0) c,
             lateral (select * from amp_list where host_id = host and id = c.list offset 0) l
        where u.state = 'queued' and amp_is_dispensable(u) and c.filters >= 3 and l.exhausted and not exists (
            select from amp_combination o where o.host_id = host and o.selection = c.selection and o.promising offset 0)
    ), chosen as materialized (
        select s.id from spent s,
             lateral (select url_id from amp_combination where host_id = host and selection = s.selection offset 0) spelling,
             lateral (select host_id, url_id from amp_link where target_ids @> array[spelling.url_id] offset 0) l,
             amp_url_at(l.host_id, l.url_id) source
        where split_part(source.url, '?', 1) <> s.path
    )
    update amp_url u
    set state = 'skipped', reason = 'trap', due_at = null,
        detail = format('it combines three or more of the filters %s, and such combinations had stopped bringing '
                        'new links or text; cut_traps = false follows it', array_to_string(spent.filters, ', '))
    from spent, amp_url_tid(host, spent.id) place where u.ctid = place and spent.id not in (select id from chosen);
end $$;

-- Counts a newly parsed page for or against its list. Returns whether the list is thereby exhausted, or no longer.
create or replace function amp_weigh_list(page amp_combination, is_fruitful boolean, shown bigint) returns boolean
language plpgsql as $$
declare
    was boolean := (select exhausted from amp_list where host_id = page.host_id and id = page.list);
    turned boolean;
begin
    update amp_list
    set fruitful = fruitful + (page.filters >= 3 and is_fruitful)::integer,
        barren = case when page.filters < 3 then barren when is_fruitful then 0 else barren + 1 end,
        items = case when cardinality(items) >= 4 or shown = any (items) then items else items || shown end
    where host_id = page.host_id and id = page.list returning exhausted <> was into turned;
    if turned and was then
        perform amp_requeue(array_agg(u.host_id), array_agg(u.id))
        from amp_combination c, amp_url_at(c.host_id, c.url_id) u
        where c.host_id = page.host_id and c.path = page.path and c.list = page.list and u.reason = 'trap';
    end if;
    return turned;
end $$;

-- Records a page and its siblings as combinations of `names`. Returns their ids.
create or replace function amp_record_combinations(
    host integer, at_path uuid, selections jsonb, names text[], is_fruitful boolean
) returns bigint[] language plpgsql as $$
declare
    url_ids bigint[];
begin
    with given as materialized (
        select u.id, s.terms, parts.filters, md5(at_path || parts.rest)::uuid as list,
               md5(at_path || (select string_agg(t, '&' order by t collate "C") from unnest(s.terms) t))::uuid as selection
        from jsonb_to_recordset(selections) s (url text, terms text[], choices text[]),
             lateral (select id from amp_url where url = s.url offset 0) u,
             lateral (select count(*) filter (where is_filter) as filters,
                             coalesce(string_agg(t, '&' order by t collate "C") filter (where not is_filter), '') as rest
                      from unnest(s.choices) t, lateral (values (split_part(t, '=', 1) = any (names))) v (is_filter)) parts
        where cardinality(s.terms) > 1
    ), list as (
        insert into amp_list as l (host_id, id, filters) select distinct host, list, names from given where filters >= 2
        on conflict (host_id, id) do update set filters = names where l.filters <> names
    ), recorded as (
        insert into amp_combination as c (host_id, url_id, filters, promising, path, list, selection, terms)
        select host, id, filters, is_fruitful, at_path, list, selection, terms from given
        on conflict (host_id, url_id) do update
        set filters = excluded.filters, list = excluded.list, promising = c.promising or is_fruitful
        where (c.filters, c.list) <> (excluded.filters, excluded.list) or is_fruitful > c.promising
    )
    select coalesce(array_agg(id), '{}') into url_ids from given;
    return url_ids;
end $$;

-- Takes in pages with a query, whose links have just been stored. The caller holds their hosts' locks.
create or replace function amp_weigh_listings(listings amp_listing[]) returns void language plpgsql as $$
declare
    site record;
    seen record;
    page amp_combination;
    names text[];
    url_ids bigint[];
    is_new boolean;
    is_fruitful boolean;
    turned boolean;
begin
    for site in
        select host_id, md5(e ->> 'path')::uuid as path, array_agg(url_id) as url_ids, array_agg(e) as evidence
        from (select *, evidence::jsonb as e from unnest(listings) offset 0) l group by 1, 2
    loop
        url_ids := '{}';
        turned := false;
        for seen in
            select l.url_id, e.* from unnest(site.url_ids, site.evidence) l (url_id, evidence),
                 jsonb_to_record(l.evidence) e (
                     has text[], adds text[], kept text[], digest bigint, items bigint, finds jsonb, selections jsonb)
        loop
            names := array(select name from unnest(amp_learn_filters(site.host_id, site.path, seen.has, seen.adds)) name
                           where name <> all (seen.kept));
            continue when cardinality(names) = 0;
            insert into amp_find select site.host_id, md5(find)::uuid from jsonb_array_elements_text(seen.finds) find
            on conflict do nothing;
            is_fruitful := found;
            url_ids := url_ids || amp_record_combinations(site.host_id, site.path, seen.selections, names, is_fruitful);

            -- A page that is parsed again, or fetched again, has had its say.
            update amp_combination set digest = seen.digest
            where host_id = site.host_id and url_id = seen.url_id and digest is null returning * into page;
            is_new := found;
            if is_new and amp_weigh_order(page) then
                turned := true;
            end if;
            if is_new and page.filters >= 2 and amp_weigh_list(page, is_fruitful, seen.items) then
                turned := true;
            end if;
        end loop;
        continue when cardinality(url_ids) = 0;

        url_ids := array(select unnest(url_ids) union
                         select url_id from amp_combination where turned and host_id = site.host_id and path = site.path);
        perform amp_merge_spellings(site.host_id, url_ids, seen.kept);
        perform amp_cut_combinations(site.host_id, url_ids);
        update amp_url u set priority = -1 where u.ctid = any (array(
            select place
            from unnest(url_ids) k (id), amp_url_at(site.host_id, k.id) w, amp_url_tid(site.host_id, k.id) place,
                 lateral (select filters from amp_combination where host_id = site.host_id and url_id = k.id offset 0) c
            where w.state = 'queued' and w.priority = 0 and amp_is_dispensable(w) and c.filters >= 2));
    end loop;
end $$;

-- Forgets all that was learned of these hosts' lists.
create or replace function amp_forget_facets(host_ids integer[]) returns void language plpgsql as $$
begin
    delete from amp_facet where host_id = any (host_ids);
    delete from amp_list where host_id = any (host_ids);
    delete from amp_find where host_id = any (host_ids);
end $$;
