-- severity: warning
-- why: Tabs, bookmarks and search results have nothing to call the page.
-- mend: Put a title element in its head.
select url, null as target_url, '<title>' as place, 'it is missing or empty' as cause
from audit_page where title is null and id = principal and not (is_stub or is_shell) and not_found is null
