-- severity: error
-- why: Search engines are told to list another address, which they cannot.
-- mend: Name one address that answers 200, may be indexed, and names itself.
select * from (
    select r.url, r.target as target_url, r.place, case
        when t.verdict = 'broken' then t.cause
        when count(*) over (partition by r.source_id) > 1 and r.target <> s.canonical then 'the page also names ' || s.canonical
        when t.hops > 0 then 'it redirects to ' || t.final_url
        when p.principal = s.principal then null
        when p.noindex then 'that page is noindex'
        when p.not_found is not null then 'that page says “' || p.not_found || '”'
        when p.is_copy then 'that page names another: ' || p.canonical end as cause
    from audit_reference r join audit_page s on s.id = r.source_id
    left join audit_url t on t.url = r.target left join audit_page p on p.id = t.final_id
    where r.kind = 'canonical'
) canonical where cause is not null
