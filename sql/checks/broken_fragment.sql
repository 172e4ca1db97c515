-- severity: error
-- why: The link opens its page at the top, not at the place that it names.
-- mend: Use an id that the page has, or give the place that id.
-- A browser looks for the fragment as it is written, and then decoded. A script may add ids to a shell.
with link as materialized (
    select r.*, t.final_id from audit_reference r join audit_url t on t.url = r.target join audit_page p on p.id = t.final_id
    where r.kind = 'link' and r.value is not null and not starts_with(r.url, r.target || '#')
      and not (t.sets_fragment or t.wants_login or p.is_shell or p.is_stub or p.not_found is not null)
), anchor as materialized (
    select url_id, unnest(ids) as id from amp_fact where url_id in (select final_id from link)
)
select url, target || '#' || fragment as target_url, place, 'nothing there has the id “' || value || '”' as cause
from link l
where not exists (select from anchor where url_id = l.final_id and id = l.value)
  and not exists (select from anchor where url_id = l.final_id and id = split_part(l.fragment, ':~:', 1))
