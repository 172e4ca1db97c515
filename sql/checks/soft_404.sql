-- severity: error
-- why: The page says that it does not exist, but its status says that it does.
-- mend: Answer with status 404 or 410, and mend the links to it.
-- A site's own error page is at fault only where other addresses redirect to it.
select u.url, nullif(p.url, u.url) as target_url, null as place,
       case when u.hops > 0 then 'it redirects to a page that says “' else 'it has status 200, and says “' end
       || p.not_found || '”' as cause
from audit_page p join audit_url u on u.final_id = p.id
where p.not_found is not null
  and case when p.is_error_page then u.hops > 0 and amp_file_key(u.url) <> amp_file_key(p.url) else u.id = p.principal end
