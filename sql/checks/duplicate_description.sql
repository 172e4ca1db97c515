-- severity: notice
-- why: The pages get the same summary in search results.
-- mend: Describe each page by itself.
select url, null as target_url, '<meta name=description>' as place,
       times || ' pages have the description “' || left(description, 200) || '”' as cause
from (select url, description, count(*) over (partition by host_id, edition, description collate "C") as times
      from audit_distinct_page where id = original and description is not null) described
where times > 1
