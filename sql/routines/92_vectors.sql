-- The product `vectors`. Python embeds and ranks; here they are stored, and indexed by pgvector where the server has it.

create or replace function amp_forget_vectors(host_ids integer[], url_ids bigint[]) returns void language sql
begin atomic
    delete from amp_vector v using unnest(host_ids, url_ids) k (host_id, id) where v.host_id = k.host_id and v.url_id = k.id;
end;

-- Puts `made`, an array of objects, in place of these pages' vectors. A row that is the same is left alone.
create or replace function amp_store_vectors(host_ids integer[], url_ids bigint[], model bigint, made json) returns void
language plpgsql as $$
begin
    with page as materialized (
        select * from unnest(host_ids, url_ids) k (host_id, url_id)
    ), given as materialized (
        select * from json_to_recordset(made) m (url_id bigint, position integer, digest uuid, vector text) join page using (url_id)
    ), removed as (
        -- Positions count from 1, without a gap.
        delete from amp_vector v
        using (select p.*, (select count(*) from given g where g.url_id = p.url_id) as passages from page p offset 0) p
        where v.host_id = p.host_id and v.url_id = p.url_id and v.position > p.passages
    )
    insert into amp_vector as v (host_id, url_id, position, recipe, digest, vector)
    select host_id, url_id, position, model, digest, vector::real[] from given
    on conflict (host_id, url_id, position) do update
    set (recipe, digest, vector) = (excluded.recipe, excluded.digest, excluded.vector)
    where (v.recipe, v.digest) <> (excluded.recipe, excluded.digest);
end $$;

create or replace function amp_vector_index(model bigint, dimensions integer) returns text language sql immutable
return 'amp_vector_near_' || to_hex(model) || '_' || dimensions::text;

create or replace function amp_pgvector_schema() returns text language sql stable
return (select extnamespace::regnamespace::text from pg_extension where extname = 'vector');

-- Indexes one model's vectors in place of any other's. It does nothing where that cannot be done: search then scans.
create or replace function amp_index_vectors(model bigint, dimensions integer) returns void language plpgsql as $$
declare
    name text := amp_vector_index(model, dimensions);
    older regclass;
begin
    if to_regclass(name) is not null or dimensions > 2000 or current_setting('transaction_read_only')::boolean
       or not pg_has_role((select relowner from pg_class where oid = 'amp_vector'::regclass), 'usage')
       or not exists (select from pg_available_extensions e where e.name = 'vector') then
        return;
    end if;
    perform pg_advisory_xact_lock(amp_lock_space(), -23);
    if amp_pgvector_schema() is null then
        create extension vector schema public;
    end if;
    for older in select c.oid from pg_index i join pg_class c on c.oid = i.indexrelid
                 where i.indrelid = 'amp_vector'::regclass and starts_with(c.relname, 'amp_vector_near_') and c.relname <> name loop
        execute format('drop index %s', older);
    end loop;
    execute format('create index if not exists %I on amp_vector using hnsw ((vector::%2$s.vector(%3$s)) %2$s.vector_ip_ops) '
                   'where recipe = %4$s and cardinality(vector) = %3$s', name, amp_pgvector_schema(), dimensions, model);
exception
    -- The role may not add the extension, there is no schema public, pgvector predates HNSW, or another crawl is adding it.
    when insufficient_privilege or invalid_schema_name or undefined_object or unique_violation or duplicate_object then
        null;
end $$;

-- About the thousand vectors that are nearest to one, which is the most that HNSW gives. None if they have no index.
create or replace function amp_nearest_vectors(model bigint, asked real[]) returns setof amp_vector
language plpgsql set enable_seqscan = off set enable_sort = off set jit = off as $$
begin
    if to_regclass(amp_vector_index(model, cardinality(asked))) is not null then
        perform set_config('hnsw.ef_search', '1000', true);
        return query execute format(
            'select * from amp_vector where recipe = %3$s and cardinality(vector) = %2$s '
            'order by vector::%1$s.vector(%2$s) operator(%1$s.<#>) $1::%1$s.vector(%2$s) limit 1000',
            amp_pgvector_schema(), cardinality(asked), model) using asked;
    end if;
exception when insufficient_privilege then
    null;  -- This role may not use pgvector's schema.
end $$;
