-- Broken links, the most linked first.
select target_url, status, reason, count(*) as linked_from, min(source_url) as such_as
from broken_links group by 1, 2, 3 order by linked_from desc, target_url;
