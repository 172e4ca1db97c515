-- severity: warning
-- why: Screen readers and search engines take the h1 for what the page is about.
-- mend: Make its main heading an h1.
select url, null as target_url, '<h1>' as place, 'it is missing or empty' as cause
from audit_page where is_indexable and h1_count = 0 and not (needs_no_h1 or is_shell)
