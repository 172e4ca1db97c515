-- severity: warning
-- why: Search engines must guess which address to list, and links are split among them.
-- mend: Redirect the copy, or name the original as canonical.
select p.url, o.url as target_url, null as place, 'it has the same title, description, text and images' as cause
from audit_distinct_page p join audit_page o on o.id = p.original where p.id <> p.original
