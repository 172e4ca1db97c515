-- severity: notice
-- why: It is unclear which heading is the page’s own.
-- mend: Keep one h1, and make the others h2.
select url, null as target_url, '<h1>' as place, 'the page has ' || h1_count as cause
from audit_page where is_indexable and h1_count > 1
