-- severity: warning
-- why: Search engines ignore the annotation, and may show the wrong language.
-- mend: Use a valid code, name a page that answers 200, and have that page name this one.
with alternate as materialized (
    select r.*, t.verdict, t.cause, t.hops, t.final_url, p.principal, p.noindex, p.is_shell, p.is_stub,
           min(r.target) over (partition by r.source_id, r.value) as first_target
    from audit_reference r join audit_page s on s.id = r.source_id
    left join audit_url t on t.url = r.target left join audit_page p on p.id = t.final_id
    where r.kind = 'alternate'
)
select * from (
    select a.url, a.target as target_url, a.place, case
        when a.flaw is not null then a.flaw
        when a.verdict = 'broken' then a.cause
        when a.target <> a.first_target then 'the page gives this language to ' || a.first_target || ' too'
        -- The default may choose a language by a redirect, and need not name the others. Nor is a copy named back.
        when a.value = 'x-default' or not s.is_indexable or a.principal = s.id then null
        when a.hops > 0 then 'it redirects to ' || a.final_url
        when a.noindex then 'that page is noindex'
        when not (a.is_shell or a.is_stub) and back.source_id is null then 'that page has no hreflang back to this one' end as cause
    from alternate a join audit_page s on s.id = a.source_id
    left join (select distinct source_id, principal from alternate) back on (back.source_id, back.principal) = (a.principal, a.source_id)
) judged where cause is not null
