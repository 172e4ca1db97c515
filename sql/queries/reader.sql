-- name: readable_relations
-- The crawl's tables and views, less the secret ones. Functions in the views read the tables as their caller.
select c.relname::text from pg_class c join pg_namespace n on n.oid = c.relnamespace
where n.nspname = current_schema() and c.relname <> all ($secret::text[])
  and (c.relkind in ('r', 'v') and c.relname like 'amp\_%'
       or c.relkind = 'v' and quote_ident(c.relname) in (select identity from amp_routine where kind = 'view')
       or c.relkind = 'v' and c.relname in (select name from amp_item_view));

-- name: reader_lacks
select name from unnest($relations::text[]) name where not has_table_privilege($role::name, quote_ident(name), 'select');

-- name: reader_roles
-- Those that were granted the crawl's version, and may read all of its tables but the secret ones.
select distinct case a.grantee when 0 then 'public' else pg_get_userbyid(a.grantee)::text end as role
from pg_class v, aclexplode(v.relacl) a
where v.oid = 'amp_version'::regclass and a.privilege_type = 'SELECT' and a.grantee <> v.relowner and not exists (
    select from pg_class c
    where c.relnamespace = v.relnamespace and c.relowner = v.relowner and c.relkind = 'r' and c.relname like 'amp\_%'
      and c.relname <> all ($secret::text[])
      and c.relacl is not null and not has_table_privilege(a.grantee, c.oid, 'select'));

-- name: relation_names
select c.relname::text from pg_class c join pg_namespace n on n.oid = c.relnamespace where n.nspname = current_schema();

-- name: reader_schema
select current_schema()::text, has_schema_privilege($role::name, current_schema(), 'usage');

-- name: reader_exists
select exists (select from pg_roles where rolname = $role);

-- name: reader_lock
select pg_advisory_xact_lock(hashtextextended('ampelopsis reader', 0));

-- name: reader_hazards
-- What any role may call, even in a read-only transaction, to stall the crawl or to fill its log.
select oid::regprocedure::text from pg_proc
where pronamespace = 'pg_catalog'::regnamespace and proname ~ '^pg_(try_)?advisory_|^pg_logical_emit_message$'
  and has_function_privilege('public', oid, 'execute');

-- name: sandbox_powers
-- The roles within this one's reach that can touch the server's files.
select session_user::text, array(
    select case when rolsuper then 'is a superuser, or can become one' else 'is a member of ' || rolname end from pg_roles
    where (rolsuper or rolname in ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program'))
      and pg_has_role(session_user, oid, 'member') order by rolsuper desc);

-- name: sandbox_limits
select set_config('statement_timeout', $timeout, true), set_config('standard_conforming_strings', 'on', true),
       set_config('cursor_tuple_fraction', '0.5', true);

-- name: sandbox_effects
-- Of these names, the functions that may have an effect, or that run SQL which they are given as text.
select proname::text from pg_proc
where proname = any ($names::text[]::name[]) and (provolatile = 'v' or proname like '%\_to\_xml%')
  and not 'internal'::regtype = any (proargtypes)
order by 1;
