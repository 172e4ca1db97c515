-- name: backend
select pg_backend_pid(), current_schema()::text;

-- name: use_schema_locally
select set_config('search_path', quote_ident($schema), true), set_config('jit', 'off', true);

-- name: use_schema
select set_config('search_path', quote_ident($schema), false), set_config('jit', 'off', false),
       set_config('client_connection_check_interval', case when version() like '%linux%' then '1s' else '0' end, false);

-- name: use_settings
-- What the queries and routines rely on, whatever the defaults of the server, the database or the role. It tells for
-- each whether it had to change. A server skips those that it does not know.
select current_setting(name) <> set_config(name, value, $locally)
from (values
    -- Each statement of a routine must see what others committed while it waited for a lock.
    ('default_transaction_isolation', 'read committed'),
    -- Leases bound a worker's time. An export, a backup or an upgrade takes as long as the crawl is big.
    ('statement_timeout', '0'), ('lock_timeout', '0'), ('transaction_timeout', '0'),
    ('idle_session_timeout', '0'), ('idle_in_transaction_session_timeout', '0'),
    -- How values are written.
    ('DateStyle', 'ISO'), ('IntervalStyle', 'postgres'), ('bytea_output', 'hex'), ('extra_float_digits', '1'),
    ('quote_all_identifiers', 'off'), ('client_min_messages', 'notice'),
    -- What a statement means.
    ('standard_conforming_strings', 'on'), ('array_nulls', 'on'), ('transform_null_equals', 'off'),
    ('gin_fuzzy_search_limit', '0'), ('exit_on_error', 'off')
) wanted (name, value)
where current_setting(name, true) is not null;

-- name: schema_state
select current_setting('server_version_num')::integer as server_version, current_setting('server_encoding') as encoding,
       current_user::text as role, current_database()::text as database,
       exists (select from pg_namespace where nspname = $schema) as has_schema,
       exists (select from pg_class c join pg_namespace n on n.oid = c.relnamespace
               where n.nspname = $schema and c.relname = 'amp_version') as has_crawl;

-- name: schema_version
-- Format 1 has no revision.
select migration, coalesce((to_jsonb(v) ->> 'revision')::integer, 0) as revision, routines as digest from amp_version v;

-- name: lock_schema
select pg_advisory_xact_lock(hashtextextended('ampelopsis schema ' || $schema, 0));

-- name: share_schema
select pg_advisory_xact_lock_shared(hashtextextended('ampelopsis schema ' || current_schema(), 0));

-- name: set_version
update amp_version set migration = $migration, revision = $revision, routines = $digest;

-- name: names_in_use
select array_agg(c.relname::text order by c.relname) from pg_class c join pg_namespace n on n.oid = c.relnamespace
where n.nspname = $schema and c.relname = any ($names);

-- name: stale_tables
-- The server may not have been up for long enough to analyse what a crawl wrote.
select c.oid::regclass::text from pg_class c join pg_namespace n on n.oid = c.relnamespace
where n.nspname = current_schema() and c.relname like 'amp\_%' and c.relkind = 'r' and pg_has_role(c.relowner, 'usage')
  and pg_relation_size(c.oid) / 8192 > 2 * c.relpages;
