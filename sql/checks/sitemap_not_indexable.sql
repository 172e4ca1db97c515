-- severity: warning
-- why: The sitemap sends search engines to an address that they cannot list.
-- mend: List only final, canonical addresses that may be indexed.
select * from (
    select l.url, l.target as target_url, '<loc>' as place, case
        when t.verdict = 'broken' then t.cause
        when t.hops > 0 then 'it redirects to ' || t.final_url
        when t.reason = 'robots' then 'robots.txt disallows it'
        when p.noindex then 'the page is noindex'
        when p.is_copy then 'the page names ' || p.canonical || ' as canonical' end as cause
    from audit_listing l join audit_url t on t.url = l.target left join audit_page p on p.id = t.final_id
    where l.kind = 'sitemap'
) listed where cause is not null
