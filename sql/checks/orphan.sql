-- severity: notice
-- why: No other page links to it, so readers cannot find it.
-- mend: Link to it, or remove it.
-- An app's routes are reached by fragments, which are not counted here.
-- Nor is a page reached by the stub at its old address, unless something leads to that stub.
with linked as materialized (
    select p.principal, u.url, u.seed, t.first_source, t.last_source
    from audit_url u join audit_page p on p.id = u.final_id left join audit_target t on t.url = u.url
    where u.seed or t.first_source <> p.principal or t.last_source <> p.principal
), idle_stub as materialized (
    select id from audit_page p where is_stub and not exists (select from linked where principal = p.id)
), judged as materialized (
    select *, not seed and (first_source = principal or first_source in (select id from idle_stub))
                       and (last_source = principal or last_source in (select id from idle_stub)) as is_in_doubt
    from linked
), reached as (
    select principal from judged where not is_in_doubt
    union all
    select principal from judged j
    where exists (select from judged where is_in_doubt) and is_in_doubt and exists (
        select from audit_reference r
        where r.target = j.url and r.kind <> 'sitemap' and r.source_id <> j.principal and r.source_id not in (select id from idle_stub))
)
select url, null as target_url, null as place, 'no other page links to it' as cause
from audit_page p
where is_indexable and not is_error_page and strpos(url, '#') = 0 and not exists (select from reached where principal = p.id)
  and host_id not in (select host_id from audit_gap where hides_links)
