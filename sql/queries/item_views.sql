-- name: extractor_sections
select rules -> '' -> 'extract' from amp_crawl;

-- name: item_views
-- A view is ours while it has our comment. A restored crawl has the rows, and none of the views.
select extractor, name, fields, query,
       exists (select from pg_class c where c.relnamespace = t.relnamespace and c.relname = name and c.relkind = 'v'
               and obj_description(c.oid, 'pg_class') = $comment) as is_there
from amp_item_view, pg_class t where t.oid = 'amp_item_view'::regclass order by name;

-- name: lock_item_views
lock table amp_item_view in exclusive mode;

-- name: record_item_view
insert into amp_item_view values ($extractor, $name, $fields, $query)
on conflict (extractor) do update set name = excluded.name, fields = excluded.fields, query = excluded.query;

-- name: forget_item_view
delete from amp_item_view where extractor = $extractor;

-- name: relation_and_type_names
with here as (select oid from pg_namespace where nspname = current_schema())
select relname::text from pg_class where relnamespace = (table here)
union select typname::text from pg_type where typnamespace = (table here);

-- name: views_with_comment
select c.relname::text from pg_class c join pg_namespace n on n.oid = c.relnamespace
where n.nspname = current_schema() and c.relkind = 'v' and obj_description(c.oid, 'pg_class') = $comment;

-- name: view_readers
-- The roles that were granted it, as GRANT takes them.
select distinct case a.grantee when 0 then 'public' else a.grantee::regrole::text end
from pg_class c, aclexplode(c.relacl) a
where c.oid = quote_ident($name)::regclass and a.privilege_type = 'SELECT' and a.grantee <> c.relowner;
