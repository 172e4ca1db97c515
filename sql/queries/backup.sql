-- name: own_tables
select c.relname::text from pg_class c where c.relnamespace = (select oid from pg_namespace where nspname = current_schema())
and c.relname like 'amp\_%' and c.relkind = 'r' order by 1;

-- name: sequences
select sequencename::text, last_value from pg_sequences
where schemaname = current_schema() and sequencename like 'amp\_%' and last_value is not null;

-- name: set_sequence
select setval(quote_ident($name::text)::regclass, $value::bigint) where $name::text like 'amp\_%';

-- name: orphan_workers
-- The first worker to come gives their claims back.
update amp_worker set backend = null, expires_at = now();
