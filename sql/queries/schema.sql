-- name: backend
select pg_backend_pid(), current_schema()::text;

-- name: use_schema_locally
select set_config('search_path', quote_ident($1), true), set_config('jit', 'off', true);

-- name: use_schema
select set_config('search_path', quote_ident($1), false), set_config('jit', 'off', false),
       set_config('client_connection_check_interval', case when version() like '%linux%' then '1s' else '0' end, false);

-- name: schema_state
select current_setting('server_version_num')::integer, current_setting('server_encoding'), current_user::text,
       current_database()::text, exists (select from pg_namespace where nspname = $1),
       exists (select from pg_class c join pg_namespace n on n.oid = c.relnamespace
               where n.nspname = $1 and c.relname = 'amp_version');

-- name: schema_version
select migration, routines from amp_version;

-- name: lock_schema
select pg_advisory_xact_lock(hashtextextended('ampelopsis schema ' || $1, 0));

-- name: set_version
update amp_version set migration = $1, routines = $2;

-- name: names_in_use
select array_agg(c.relname::text order by c.relname) from pg_class c join pg_namespace n on n.oid = c.relnamespace
where n.nspname = $1 and c.relname = any ($2);

-- name: stale_tables
-- The server may not have been up for long enough to analyse what a crawl wrote.
select c.oid::regclass::text from pg_class c join pg_namespace n on n.oid = c.relnamespace
where n.nspname = current_schema() and c.relname like 'amp\_%' and c.relkind = 'r' and pg_has_role(c.relowner, 'usage')
  and pg_relation_size(c.oid) / 8192 > 2 * c.relpages;

-- name: type_parts
-- For an array of records: the record type and the types of its fields.
select t.typelem::bigint, array(select a.atttypid::bigint from pg_type e join pg_attribute a on a.attrelid = e.typrelid
                                where e.oid = t.typelem and a.attnum > 0 order by a.attnum)
from pg_type t where t.oid = $1::bigint::oid;
