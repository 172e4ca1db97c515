-- An audit. amp_prepare_audit makes the temporary tables that the queries in checks/ read, in the same transaction:
--
--   audit_url        each known URL, with where its redirects end and the verdict on that
--   audit_page       each HTML page that could be read
--   audit_reference  what those pages, their stylesheets and the sitemaps point at
--   audit_target     each URL that they point at
--
-- Once nothing more is to be asked, the caller marks each audit_url that `wants_login`, and amp_prepare_checks adds:
--
--   audit_gap            what could not be looked at
--   audit_distinct_page  each indexable page, with the original of which it is a duplicate, or else itself
--
-- A verdict is `ok`, `broken`, `unverified` (the answer says nothing of the link) or `unknown` (it was not asked).
--
-- Analyze a column on which checks join. Otherwise the planner expects rows by the square of the pages, and sets memory aside for them.

drop type if exists amp_listed_url cascade;
create type amp_listed_url as (host_id integer, url_id bigint, kind text, target text);

-- What is left of a URL when the spellings of one static file count as one: /a, /a/, /a.html and /a/index.html.
create or replace function amp_file_key(url text) returns text language sql immutable
return regexp_replace(url, '(/index\.html?|\.html?|/)(?=\?|$)', '');

-- Whether its suffix tells that a URL is no page, and so hides no links if it goes unread.
create or replace function amp_names_a_file(url text) returns boolean language sql immutable
return url ~* '\.(pdf|zip|gz|png|jpe?g|gif|svg|webp|mp[34]|docx?|xlsx?|pptx?)$';

-- What makes a finding the same one from audit to audit. It is stable, as concat_ws is, so that it is inlined.
create or replace function amp_finding_id(problem text, url text, target_url text) returns uuid language sql stable
return md5(concat_ws(' ', problem, url, target_url))::uuid;

create or replace function amp_crawl_stamp() returns text language sql stable
return (select concat_ws(' ', t, c.epoch, (select max(id) from amp_feed)) from amp_totals t, amp_crawl c);

-- A recrawl does not ask again about probes, assets and files that are not stored. So with `since`, such an answer
-- from before that time is *stale*, unless it is one of `asked`, or from one of the crawl's hosts that is not audited.
create or replace function amp_judge_urls(host_ids integer[], external boolean, since timestamptz, asked text[])
returns void language plpgsql as $$
begin
    create temp table audit_answer on commit drop as
    select u.host_id, u.id, u.url, u.role, u.state, u.reason, u.status, u.version, u.seed, u.depth, u.attempts, k.is_own,
           k.is_stale, coalesce(u.detail, replace(u.reason, '_', ' ')) as cause, u.redirect_host,
           case when k.counts and (u.state = 'fetched' or u.reason = 'duplicate') then u.redirect_id end as redirect_id,
           case when amp_is_for_scripts(u.url) then 'ok'
                when not k.counts then 'unknown'
                when u.state = 'fetched' or u.reason in ('mime_type', 'too_large') then 'ok'
                when u.state = 'queued' then
                    case when u.status in (429, 503) then 'unverified' when u.version is null then 'unknown' else 'ok' end
                when u.state = 'skipped' then
                    case when u.reason in ('robots', 'private_address') and not k.is_own then 'unverified' else 'unknown' end
                -- The site went down, which is not the fault of its links.
                when k.is_own and (u.reason in ('robots_unavailable', 'crashed') or amp_is_given_up(u.detail)
                                   or u.reason in ('connect', 'dns', 'tls') and (u.host_id, left(u.url, 5)) in (
                                       select distinct host_id, left(url, 5) from amp_url where version is not null)) then 'unknown'
                when u.reason in ('timeout', 'truncated') or amp_turns_away(u.host_id, u.id) then 'unverified'
                else 'broken' end as verdict
    from amp_url u join amp_host h on h.id = u.host_id, lateral (
        select is_own, is_stale, not is_stale and (is_own or external or u.role in ('asset', 'sitemap')) as counts
        from (values (h.scope <> 'none', since is not null and (u.role in ('probe', 'asset') or u.reason = 'mime_type') is true
                                         and (u.fetched_at >= since) is not true and u.url not in (select unnest(asked))
                                         and (h.scope = 'none' or h.id = any (host_ids)) is not false)) v (is_own, is_stale)) k;
    create index on audit_answer (id);
    analyze audit_answer (id, redirect_id, verdict);

    create temp table audit_url on commit drop as
    with recursive hop (start, id, steps, hops, sets_fragment) as (
        select id, id, 0, 0, false from audit_answer where redirect_id is not null
        union all
        select start, a.redirect_id, steps + 1, hops + (a.state = 'fetched')::integer, sets_fragment or exists (
            select from amp_fetch f where f.host_id = a.host_id and f.url_id = a.id and f.attempt = a.attempts
                                      and f.head ~* '\nlocation:[^\n]*#')
        from hop, lateral (select * from audit_answer where id = hop.id offset 0) a where a.redirect_id is not null and steps < 50
    ), route as (
        select distinct on (start) * from hop order by start, steps desc
    )
    select s.url, s.host_id, s.id, s.seed, coalesce(r.hops, 0) as hops, coalesce(r.sets_fragment, false) as sets_fragment,
           e.url as final_url, e.host_id as final_host, e.id as final_id, e.is_own, e.is_stale, e.role, e.state, e.reason,
           e.status, e.version, e.depth, case when e.redirect_id is null then e.verdict else 'unknown' end as verdict,
           concat(e.cause, case when r.hops > 0 then ', after a redirect to ' || e.url end) as cause, false as wants_login
    from audit_answer s left join route r on r.start = s.id join audit_answer e on e.id = coalesce(r.id, s.id);
    analyze audit_url (url, id, final_id, verdict, hops, role, is_own, is_stale, reason);
end $$;

-- Of several spellings of one file, one is the `principal`. Only it has findings.
create or replace function amp_list_pages() returns void language plpgsql as $$
begin
    create temp table audit_page on commit drop as
    with page as (
        select a.url, a.host_id, a.id, a.seed, a.depth, nullif(d.title, '') as title, nullif(d.description, '') as description,
               lower(d.lang) as lang, d.noindex, d.canonical, d.digest, f.h1_count, f.needs_no_h1, f.is_shell, f.is_stub,
               f.not_found, f.upgrades_requests,
               first_value(a.id) over (partition by amp_file_key(a.url) collate "C", b.content_hash
                                       order by (d.canonical = a.url) is not true, not a.seed, a.depth, length(a.url)) as principal
        from audit_answer a
        join amp_fact f on f.host_id = a.host_id and f.url_id = a.id
        join amp_document d on d.host_id = a.host_id and d.url_id = a.id and d.attempt = a.version
        join amp_fetch b on b.host_id = a.host_id and b.url_id = a.id and b.attempt = a.version
        where a.is_own and a.role = 'page' and a.state in ('fetched', 'queued') and b.status not in (204, 205)
    )
    select p.*, k.*, not (p.noindex or k.is_copy or p.is_stub or p.not_found is not null) and p.id = p.principal as is_indexable
    from page p left join audit_url c on c.url = p.canonical left join page t on t.id = c.final_id, lateral (
        -- A page that names its own path on a site that is not here, as one on a staging server does, is no copy.
        select coalesce(t.principal <> p.principal, amp_file_key(amp_path(p.canonical)) <> amp_file_key(amp_path(p.url)), false)
               as is_copy,
               p.url ~* '/(404|(page-?)?not[-_]?found)(/|/index\.html?|\.\w+)?(\?|$)' as is_error_page) k;
    analyze audit_page (id, host_id, principal, is_indexable, is_shell, is_stub, not_found);
end $$;

-- `listings` are the references in sitemaps and stylesheets. Those to the parts of a sitemap index are of kind `part`.
create or replace function amp_list_references(listings amp_listed_url[]) returns void language plpgsql as $$
begin
    create temp table audit_listing on commit drop as
    select a.url, l.* from unnest(listings) l join audit_answer a on a.id = l.url_id;
    -- A stylesheet that nothing uses any longer has no findings.
    delete from audit_listing where kind not in ('sitemap', 'part') and url_id not in (
        with recursive used (id) as (
            select u.final_id from (select distinct target from amp_references where kind = 'stylesheet') r
            join audit_url u on u.url = r.target
            union
            select u.final_id from used join audit_listing l on l.url_id = used.id join audit_url u on u.url = l.target)
        select id from used);
    analyze audit_listing (kind, url_id);

    create temp view audit_reference as
    select p.url, p.id as source_id, r.kind, r.target, r.fragment, r.value, r.place, r.flaw
    from audit_page p join amp_references r on r.host_id = p.host_id and r.url_id = p.id where p.id = p.principal
    union all
    select url, url_id, kind, target, null, null, case when kind = 'sitemap' then '<loc>' else 'url()' end, null
    from audit_listing where kind <> 'part';

    -- A page has a link from another unless both its first and its last source are itself.
    create temp table audit_target on commit drop as
    select target as url, bool_or(kind not in ('asset', 'stylesheet')) as is_page, bool_or(kind = 'alternate') as is_alternate,
           bool_or(kind = 'stylesheet') as is_stylesheet, bool_or(kind <> 'sitemap') as is_referenced, min(host_id) as host_id,
           min(source) as source, min(source) filter (where kind <> 'sitemap') as first_source,
           max(source) filter (where kind <> 'sitemap') as last_source
    from (select p.host_id, p.principal, r.kind, string_to_table(r.targets, E'\n')
          from audit_page p join amp_reference r on r.host_id = p.host_id and r.url_id = p.id
          where r.kind in ('link', 'frame', 'canonical', 'alternate', 'asset', 'stylesheet', 'malformed')
          union all select host_id, url_id, kind, target from audit_listing where kind <> 'part') r (host_id, source, kind, target)
    group by target;
    analyze audit_target (url, is_page, is_stylesheet, source);
end $$;

-- A few pages that want a login, that scripts fill, or that are named but not followed are usual. Where they are over a
-- tenth, they hide the site.
create or replace function amp_list_gaps() returns void language plpgsql as $$
begin
    create temp table audit_gap on commit drop as
    with missed as (
        select distinct u.final_host as host_id, u.final_url as url, case
            when u.role = 'probe' and h.scope = 'folders' and not amp_in_folders(h.id, u.final_url)
                 or u.reason = 'off_scope' then 'off_scope'
            when u.state = 'queued' then 'queued'
            when u.state = 'skipped' then nullif(nullif(u.reason, 'mime_type'), 'duplicate')
            when u.status in (401, 402, 403, 451) and u.reason = 'http_error' then 'refused'
            when u.state = 'failed' and (u.verdict in ('unknown', 'unverified') or u.status >= 500 or u.seed and u.role = 'page') then 'failed'
            when u.reason in ('too_many_links', 'too_large') or d.problem is not null
                 or u.reason = 'parse_error' and u.role = 'sitemap' then 'unreadable' end as kind
        from audit_url u join amp_host h on h.id = u.final_host left join audit_target t on t.url = u.url
        left join amp_derived d on d.product = 'facts' and d.host_id = u.final_host and d.url_id = u.final_id and d.problem is not null
        where u.is_own and (u.seed or t.is_page or u.role = 'sitemap') and not amp_is_for_scripts(u.final_url)
          and (u.state <> 'fetched' or u.reason is not null or u.role = 'probe' or d.problem is not null)
          and not amp_names_a_file(u.final_url)
        union all
        select host_id, url, 'shell' from audit_page where is_shell and id = principal
        union all
        select u.host_id, u.url, 'sign_in' from audit_url u left join audit_target t using (url)
        where u.wants_login and (u.seed or t.is_page)
        union all
        select t.host_id, t.url, case
            when not coalesce(u.is_own, h.scope <> 'none', false) then case when h.scope <> 'none' then 'outside_base' else 'external' end
            when t.is_page and not amp_names_a_file(t.url) then 'unfollowed' else 'unasked' end
        from audit_target t left join audit_url u on u.url = t.url
        left join amp_host h on h.name = split_part(coalesce(u.final_url, t.url), '/', 3)
        where t.is_referenced and t.url ~ '^https?://.*/' and not amp_is_for_scripts(t.url)
          and (u.id is null or u.verdict = 'unknown' and not (u.is_own and t.is_page))
    )
    select m.host_id, m.kind, count(*) as count, min(m.url) as example,
           m.kind not in ('unasked', 'external', 'outside_base')
           and (m.kind not in ('refused', 'sign_in', 'shell', 'unfollowed') or count(*) * 10 > coalesce(p.pages, 0)) as hides_links
    from missed m left join (select host_id, count(*) as pages from audit_page group by 1) p using (host_id)
    where m.kind is not null group by m.host_id, m.kind, p.pages;
end $$;

create or replace function amp_prepare_audit(
    host_ids integer[], external boolean, since timestamptz, asked text[], listings amp_listed_url[]
) returns void language plpgsql as $$
begin
    perform set_config('work_mem', '64MB', true), set_config('jit', 'off', true), set_config('enable_nestloop', 'off', true);
    perform amp_judge_urls(host_ids, external, since, asked), amp_list_pages(), amp_list_references(listings);
end $$;

create or replace function amp_prepare_checks() returns void language plpgsql as $$
begin
    perform amp_list_gaps();
    -- A page still answers to a query that nothing names any longer. That is no orphan and no duplicate.
    update audit_page p set is_indexable = false
    where strpos(url, '?') > 0 and not seed and split_part(url, '?', 1) in (select url from audit_page)
      and host_id not in (select host_id from audit_gap where hides_links)
      and not exists (select from audit_url u join audit_target t using (url) join audit_page a on a.id = u.final_id
                      where a.principal = p.id and (t.first_source <> p.id or t.last_source <> p.id))
      and not exists (select from audit_listing where target = p.url);
    -- A translation is no duplicate, even where its words have not been translated. So pages are compared by `edition`.
    create temp table audit_distinct_page on commit drop as
    select p.url, p.host_id, p.id, p.title, p.description, k.edition,
           first_value(p.id) over (partition by p.host_id, k.edition, p.digest, md5(p.description), md5(m.targets), md5(f.targets)
                                   order by not p.seed, strpos(p.url, '?') > 0, p.depth, length(p.url), p.url collate "C")
               as original
    from audit_page p
    left join (select source_id, min(value) as language from audit_reference
               where kind = 'alternate' and amp_file_key(amp_path(target)) = amp_file_key(amp_path(url)) group by 1) a on a.source_id = p.id
    left join amp_reference m on m.host_id = p.host_id and m.url_id = p.id and m.kind = 'asset'
    left join amp_reference f on f.host_id = p.host_id and f.url_id = p.id and f.kind = 'frame',
    concat_ws(' ', p.lang, a.language) k (edition)
    where p.is_indexable and not p.is_shell;
    analyze audit_distinct_page (id, original);
    create temp table audit_found (
        id uuid, problem text, severity text, url text, target_url text, place text, cause text) on commit drop;
end $$;

-- Queues URLs for an audit: as a `probe`, which is only asked whether it is alive; as an `asset`; or as a `page`,
-- if it is in scope. One that is known is asked again. Failures from before `since` are forgiven their hosts.
create or replace function amp_add_probes(sites amp_site[], offers amp_offer[], since timestamptz) returns void
language plpgsql as $$
declare
    host_ids integer[];
    known record;
begin
    perform pg_advisory_xact_lock_shared(amp_lock_space(), 0);
    host_ids := amp_lock_hosts(sites, '{}');
    perform amp_clear_host_failures(array_agg(h.id)) from unnest(host_ids) k (id), amp_host_at(k.id) h
    where h.gave_up_at < since or exists (select from amp_robots where host_id = h.id and body is null and fetched_at < since)
    having count(*) > 0;
    with offer as materialized (
        select o.*, h.id as host_id, u.id, u.role as old_role, u.state, u.reason as old_reason,
               case when o.role = 'page' and not amp_in_scope(h.scope, h.id, 'page', o.url) then 'probe' else o.role end as given_role
        from unnest(offers) o cross join amp_host_at(host_ids[o.site]) h
        left join lateral (select * from amp_url u where u.url = o.url offset 0) u on true
    ), inserted as (
        insert into amp_url (id, host_id, url, depth, role, state, needed, found_on_host, found_on_id)
        select nextval('amp_url_id'), host_id, url, depth, given_role, 'queued', given_role = 'asset', found_on_host, found_on_id
        from offer where id is null
    ), updated as (
        update amp_url u set role = o.given_role, needed = u.needed or o.given_role = 'asset'
        from offer o, amp_url_tid(o.host_id, o.id) place
        where u.ctid = place and u.version is null and (o.given_role = 'asset' or o.old_role = 'probe' or o.old_reason = 'off_scope')
    )
    select array_agg(host_id) as hosts, array_agg(id) as ids into known from offer where state <> 'queued';
    perform amp_requeue(known.hosts, known.ids, afresh => true);
end $$;

-- Makes what the checks have put in audit_found the findings. `judged` are the checks that looked at everything.
create or replace function amp_record_findings(ran text[], judged text[], external boolean, cut text[], own_checks text[])
returns void language plpgsql as $$
begin
    analyze audit_found (id);
    insert into amp_finding as f (id, host_id, url_id, state, problem, severity, url, target_url, place, cause)
    select n.id, u.host_id, u.id, 'open', n.problem, n.severity, n.url, n.target_url, n.place, n.cause
    from audit_found n left join audit_url u on u.url = n.url
    on conflict (id) do update
    set (state, severity, place, cause) = ('open', excluded.severity, excluded.place, excluded.cause),
        is_new = case when f.state = 'open' then f.is_new else not f.is_reported end
    where (f.state, f.severity, f.place, f.cause) is distinct from ('open', excluded.severity, excluded.place, excluded.cause);

    create temp table audit_lost on commit drop as
    select * from amp_finding f
    where state <> 'mended' and problem = any (ran) and not exists (select from audit_found where id = f.id);
    if exists (select from audit_lost) then
        analyze audit_lost (id, url_id);
        delete from amp_finding f using audit_lost l where f.id = l.id and not l.is_reported;
        create temp table audit_unseen on commit drop as
        select id, url from audit_url where wants_login or not (hops > 0 or verdict = 'ok' or coalesce(status, 0) in (404, 410));
        analyze audit_unseen;
        update amp_finding f set state = case
            when l.problem <> all (judged) or l.problem = 'orphan' and l.host_id in (select host_id from audit_gap where hides_links)
                 or l.url_id in (select id from audit_unseen)
                 -- A duplicate is not mended because its twin went unseen.
                 or l.problem = 'duplicate_page' and l.target_url in (select url from audit_unseen)
                 or (l.host_id, l.problem, l.cause) in (
                     select host_id, problem, cause from audit_lost
                     where problem in ('duplicate_title', 'duplicate_description') and url_id in (select id from audit_unseen))
                 or l.id in (
                     select l.id from audit_lost l
                     join audit_reference r on r.source_id = l.url_id and r.target = split_part(l.target_url, '#', 1)
                     join audit_url t on t.url = r.target
                     where (t.verdict in ('unknown', 'unverified') or t.wants_login or t.verdict = 'broken' and l.problem = 'broken_fragment')
                       and l.problem not in ('missing_alt', 'mixed_content'))
            then 'unjudged' else 'mended' end
        from audit_lost l where f.id = l.id and l.is_reported;
    end if;

    insert into amp_audit (host_id, pages, aliases, gaps)
    select h.id, coalesce(p.pages, 0), coalesce(p.urls - p.pages, 0), coalesce(g.gaps, '[]') from amp_host h
    left join (select host_id, count(*) filter (where id = principal) as pages, count(*) as urls from audit_page group by 1) p
           on p.host_id = h.id
    left join (select host_id, jsonb_agg(to_jsonb(g) - 'host_id') as gaps from audit_gap g group by 1) g on g.host_id = h.id
    where h.scope <> 'none'
    on conflict (host_id) do update set (pages, aliases, gaps) = (excluded.pages, excluded.aliases, excluded.gaps);
    insert into amp_audit_state (external, checked_as, cut, own_checks) values (external, amp_crawl_stamp(), cut, own_checks)
    on conflict (one) do update
    set (external, checked_as, cut, own_checks) = (excluded.external, excluded.checked_as, excluded.cut, excluded.own_checks);
end $$;

-- Ends an audit of these hosts, or with null of all: what is new and what is mended is counted from the one before.
create or replace function amp_close_audit(host_ids integer[], ran text[]) returns void language plpgsql as $$
begin
    delete from amp_finding
    where (host_id = any (host_ids)) is not false and (state = 'mended' and not is_reported or problem <> all (ran));
    update amp_finding set is_new = not is_reported, is_reported = state <> 'mended'
    where (host_id = any (host_ids)) is not false and (is_new or not is_reported or state = 'mended');
    update amp_audit set previous_at = audited_at, audited_at = now() where (host_id = any (host_ids)) is not false and pages > 0;
end $$;

create or replace view amp_findings as
select url, problem, severity, target_url, concat_ws(': ', place, cause) as detail, first_seen_at, is_new
from amp_finding where state = 'open';

create or replace view findings as select url, problem, severity, target_url, detail, first_seen_at, is_new from amp_findings;

comment on view findings is 'Every problem on a page, as the checks of an audit last found them.';
comment on column findings.url is 'The page to mend, or the stylesheet or sitemap.';
comment on column findings.problem is 'The name of the check.';
comment on column findings.severity is 'error, warning or notice.';
comment on column findings.target_url is 'What the page points at, with its fragment.';
comment on column findings.detail is 'Where on the page it is, and what is wrong.';
comment on column findings.first_seen_at is 'When it was first found.';
comment on column findings.is_new is 'Whether it came with the last audit, or since.';
