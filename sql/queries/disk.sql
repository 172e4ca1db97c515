-- name: schema_bytes
select coalesce(sum(pg_total_relation_size(oid)), 0)::bigint from pg_class
where relnamespace = (select oid from pg_namespace where nspname = current_schema())
  and relkind = 'r' and starts_with(relname::text, 'amp_');

-- name: has_other_clients
select exists (select from pg_stat_activity where backend_type = 'client backend' and pid <> pg_backend_pid());

-- name: switch_wal
select pg_switch_wal();

-- name: checkpoint
checkpoint;
