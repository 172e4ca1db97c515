-- severity: notice
-- why: Search engines make up the summary that they show.
-- mend: Add a meta description of a sentence or two.
select url, null as target_url, '<meta name=description>' as place, 'it is missing or empty' as cause
from audit_page where is_indexable and description is null and not is_shell
