-- The URLs that the most pages link to.
select target_url, count(distinct source_url) as linked_from from links
where kind <> 'asset' and source_url <> target_url group by 1 order by linked_from desc, target_url limit 50;
