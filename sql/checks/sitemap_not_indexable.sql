-- severity: warning
-- why: The sitemap sends search engines to an address that they cannot list.
-- mend: List only final, canonical addresses that may be indexed.
select * from (
    select l.url, l.target as target_url, '<loc>' as place, case
        when t.verdict = 'broken' then t.cause
        when t.hops > 0 then 'it redirects to ' || t.final_url
        when t.reason = 'robots' then 'robots.txt disallows it'
        when p.noindex then 'the page is noindex'
        when p.is_copy then 'the page names ' || p.canonical || ' as canonical'
        when p.is_stub then 'the page only sends its reader on to another'
        when p.not_found is not null then 'the page says “' || p.not_found || '”' end as cause
    from audit_listing l join audit_url t on t.url = l.target left join audit_page p on p.id = t.final_id
    where l.kind = 'sitemap'
) listed where cause is not null
union all
-- A sitemap that is named, by an index or by robots.txt, but is not there.
select coalesce(n.index_url, t.url), case when n.index_url is not null then t.url end, n.place, t.cause
from (select url, target, '<loc>' from audit_listing where kind = 'part'
      union all
      select null, m[1], 'Sitemap in robots.txt'
      from amp_robots r join amp_host h on h.id = r.host_id, regexp_matches(r.body, '^\s*sitemap\s*:\s*([^\s#]+)', 'gin') m
      where h.scope <> 'none') n (index_url, target, place)
join audit_url t on t.url = n.target
where t.role = 'sitemap' and (t.verdict = 'broken' or t.reason = 'mime_type')
