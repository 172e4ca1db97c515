-- severity: warning
-- why: Readers and search engines cannot tell the pages apart.
-- mend: Give each a title of its own, or name one as canonical.
select url, null as target_url, '<title>' as place, times || ' pages have the title “' || left(title, 200) || '”' as cause
from (select url, title, count(*) over (partition by host_id, edition, title collate "C") as times
      from audit_distinct_page where id = original and title is not null) titled
where times > 1
