-- severity: notice
-- why: No other page links to it, so readers cannot find it.
-- mend: Link to it, or remove it.
-- An app's routes are reached by fragments, which are not counted here.
with reached as (
    select p.principal from audit_url u join audit_page p on p.id = u.final_id left join audit_target t on t.url = u.url
    where u.seed or t.first_source <> p.principal or t.last_source <> p.principal
)
select url, null as target_url, null as place, 'no other page links to it' as cause
from audit_page p
where is_indexable and not is_error_page and strpos(url, '#') = 0 and not exists (select from reached where principal = p.id)
  and host_id not in (select host_id from audit_gap where hides_links)
