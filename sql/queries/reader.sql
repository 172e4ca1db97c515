-- name: reader_lacks
-- The crawl's tables and views that a role may not read yet. Functions in the views read the tables as their caller.
select c.relname::text from pg_class c join pg_namespace n on n.oid = c.relnamespace
where n.nspname = current_schema() and c.relkind in ('r', 'v') and (c.relname like 'amp\_%' or c.relname = any ($2))
  and c.relname <> 'amp_cookie' and not has_table_privilege($1::name, c.oid, 'select');

-- name: reader_schema
select current_schema()::text, has_schema_privilege($1::name, current_schema(), 'usage');

-- name: reader_exists
select exists (select from pg_roles where rolname = $1);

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
select set_config('statement_timeout', $1, true), set_config('standard_conforming_strings', 'on', true),
       set_config('cursor_tuple_fraction', '0.5', true);

-- name: sandbox_effects
-- Of these names, the functions that may have an effect, or that run SQL which they are given as text.
select proname::text from pg_proc
where proname = any ($1::text[]::name[]) and (provolatile = 'v' or proname like '%\_to\_xml%')
  and not 'internal'::regtype = any (proargtypes)
order by 1;
