-- The index stage: one queue for all that is worked out from stored pages. workers/index/ is its other half.
--
-- A product is made from a page, or from another product. amp_derived records each result's source and recipe, and a
-- result is made again when either differs. Jobs only say where to look: they come from parsers, from pages that go,
-- from the product before, and from a walk over all pages whenever the recipe is new. So too many are harmless.
--
-- A product NAME needs tables for its results and a function amp_forget_NAME(host_ids, url_ids), and no more here.

drop type if exists amp_made cascade;
create type amp_made as (host_id integer, url_id bigint, source bigint, recipe bigint, problem text);

-- Whether a page can have content: a reader knows its type. Format 1 read only HTML, and recorded no reader.
create or replace function amp_is_readable(role text, reader text, content_type text) returns boolean language sql immutable
return role = 'page' and (reader is not null or content_type in ('text/html', 'application/xhtml+xml'));

-- A number that changes with whatever a product is made from; null if there is nothing to make it from.
create or replace function amp_source(made_from text, host integer, id bigint) returns bigint language sql stable
return case when made_from is null then (
    select hashtextextended(concat_ws(' ', u.version, d.digest, d.reader, d.text is null), 0)
    from amp_url_at($2, $3) u,
         lateral (select * from amp_document where host_id = $2 and url_id = $3 and attempt = u.version offset 0) d,
         lateral (select * from amp_fetch where host_id = $2 and url_id = $3 and attempt = u.version offset 0) f
    where amp_is_readable(u.role, d.reader, f.content_type))
else (select source # recipe from amp_derived where product = $1 and host_id = $2 and url_id = $3 and problem is null) end;

-- Tells the products that are made from `source_product`, or with null from the pages, that these have changed or gone.
create or replace function amp_queue_index(
    source_product text, host_ids integer[], url_ids bigint[], removal boolean = false, since timestamptz = now()
) returns void language plpgsql as $$
begin
    insert into amp_index_job (product, host_ids, url_ids, removal, since)
    select name, host_ids, url_ids, removal, since from amp_product
    where name > '' and made_from is not distinct from source_product and cardinality(url_ids) > 0;
    if found then
        perform amp_notify_stage('index');
    end if;
end $$;

-- Asks for a product, by a recipe that was worked out from the rules of `known_epoch`.
create or replace function amp_want_product(product text, made_from text, recipe text, known_epoch integer) returns void
language plpgsql as $$
#variable_conflict use_variable
begin
    if exists (select from amp_product p where p.name = product and p.recipe = recipe) then
        return;
    end if;
    -- Each hand-over then either queues its pages for the product, or has ended before the walk begins.
    perform pg_advisory_xact_lock(amp_lock_space(), 0);
    if (select epoch = known_epoch from amp_crawl where one) then
        insert into amp_product as p (name, made_from, recipe, after_host, after_id) values (product, made_from, recipe, 0, 0)
        on conflict (name) do update
        set (made_from, recipe, after_host, after_id, walked) = (excluded.made_from, excluded.recipe, 0, 0, 0)
        where p.recipe <> excluded.recipe;
    end if;
end $$;

-- Deletes these pages' results of a product, and of those that are made from it.
create or replace function amp_forget_derived(product text, host_ids integer[], url_ids bigint[]) returns void
language plpgsql as $$
#variable_conflict use_variable
begin
    perform from unnest(host_ids, url_ids) k (host_id, id), lateral (
        select from amp_derived d where d.product = product and d.host_id = k.host_id and d.url_id = k.id for update) d;
    perform amp_forget_derived(p.name, host_ids, url_ids) from amp_product p where p.made_from = product;
    execute format('select %I($1, $2)', 'amp_forget_' || product) using host_ids, url_ids;
    delete from amp_derived d using unnest(host_ids, url_ids) k (host_id, id)
    where d.product = product and d.host_id = k.host_id and d.url_id = k.id;
end $$;

-- Does one job of removals, for one of `products` or with null for any. Returns whether there was one.
create or replace function amp_apply_removal(products text[]) returns boolean language plpgsql as $$
declare
    job amp_index_job;
begin
    delete from amp_index_job where id = (
        select id from amp_index_job where removal and (products is null or product = any (products))
        order by id limit 1 for update skip locked)
    returning * into job;
    if job.id is not null then
        select array_agg(host_id order by host_id, id), array_agg(id order by host_id, id) into job.host_ids, job.url_ids
        from unnest(job.host_ids, job.url_ids) k (host_id, id);
        perform amp_forget_derived(job.product, job.host_ids, job.url_ids);
        -- Some may have come back.
        insert into amp_index_job (product, since, host_ids, url_ids)
        select job.product, job.since, array_agg(u.host_id), array_agg(u.id)
        from unnest(job.host_ids, job.url_ids) k (host_id, id), amp_url_at(k.host_id, k.id) u
        where u.version is not null having count(*) > 0;
    end if;
    return job.id is not null;
end $$;

-- Makes jobs of the next stretch of a product's walk. Returns whether the walk was still on.
create or replace function amp_walk_product(product text) returns boolean language plpgsql as $$
#variable_conflict use_variable
declare
    p amp_product;
begin
    select * into p from amp_product where name = product and after_id is not null for no key update;
    if not found then
        return false;
    end if;
    with url as materialized (
        select host_id, id, version from amp_url where (host_id, id) > (p.after_host, p.after_id) order by host_id, id limit 5000
    ), page as materialized (
        select u.host_id, u.id, sum(greatest(f.size, 15000)) over (order by u.host_id, u.id) / 1500000 as batch
        from url u, lateral (select size from amp_fetch where host_id = u.host_id and url_id = u.id and attempt = u.version offset 0) f
    ), job as (
        insert into amp_index_job (product, since, host_ids, url_ids)
        select product, '-infinity', array_agg(host_id), array_agg(id) from page group by batch order by batch
    )
    update amp_product set walked = walked + (select count(*) from page),
        (after_host, after_id) = (select host_id, id from url order by host_id desc, id desc limit 1)
    where name = product;
    return true;
end $$;

-- Takes a product's next job that is no later than `as_of`, and gives it to `worker`. No row if there is none.
create or replace function amp_take_index_job(worker integer, product text, as_of timestamptz) returns setof amp_index_job
language plpgsql as $$
#variable_conflict use_variable
begin
    loop
        return query
        update amp_index_job j set worker_id = worker where j.id = (
            select id from amp_index_job w where w.product = product and w.worker_id is null and not w.removal and w.since <= as_of
            order by id limit 1 for update skip locked)
        returning *;
        exit when found or not amp_walk_product(product);
    end loop;
end $$;

-- Claims a job of the first of `products` that has one. Returns the fields of IndexJob in db/indexing.py, or null.
create or replace function amp_claim_index_job(worker integer, products text[], as_of timestamptz) returns json
language plpgsql as $$
declare
    p amp_product;
    job amp_index_job;
    wanted text;
begin
    perform amp_renew_lease(worker);
    foreach wanted in array products loop
        select * into p from amp_product where name = wanted;
        select * into job from amp_take_index_job(worker, p.name, as_of);
        continue when job.id is null;
        perform amp_skip_flush();
        return json_build_object(
            'id', job.id, 'product', p.name, 'recipe', p.recipe, 'is_fatal', job.strikes >= 5,
            'pages', (select json_agg(json_build_object(
                          'host_id', u.host_id, 'url_id', u.id, 'url', u.url, 'source', amp_source(p.made_from, u.host_id, u.id),
                          'made_source', d.source, 'made_recipe', d.recipe) order by u.host_id, u.id)
                      from (select distinct * from unnest(job.host_ids, job.url_ids)) k (host_id, id)
                      cross join amp_url_at(k.host_id, k.id) u
                      left join lateral (select * from amp_derived
                                         where product = p.name and host_id = k.host_id and url_id = k.id offset 0) d on true));
    end loop;
    return null;
end $$;

-- Ends a job, in the transaction in which the caller then stores the results. Returns the ids of the URLs whose
-- results are to be stored: the others have changed again, or have no result. Null if the recipe is no longer the
-- crawl's; then the job is given back.
create or replace function amp_finish_index_job(worker integer, job_id bigint, recipe text, made amp_made[])
returns json language plpgsql as $$
#variable_conflict use_variable
declare
    job amp_index_job;
    p amp_product;
    sorted record;
begin
    perform amp_renew_lease(worker);
    select * into job from amp_index_job where id = job_id;
    select * into p from amp_product where name = job.product;
    if p.recipe <> recipe then
        update amp_index_job set worker_id = null where id = job_id;
        return null;
    end if;
    delete from amp_index_job where id = job_id;
    -- Two workers may have the same page. Its row makes them take turns, and then the later one sees which is right.
    insert into amp_derived as d (product, host_id, url_id)
    select p.name, m.host_id, m.url_id from unnest(made) m order by 2, 3
    on conflict on constraint amp_derived_pkey do update set problem = d.problem where false;
    made := array(select m from unnest(made) m where m.source is not distinct from amp_source(p.made_from, m.host_id, m.url_id));

    select array_agg(host_id) filter (where is_made) as hosts, array_agg(url_id) filter (where is_made) as ids,
           array_agg(host_id) filter (where not is_made) as void_hosts, array_agg(url_id) filter (where not is_made) as void_ids
    into sorted from (select m.*, m.source is not null and m.problem is null as is_made from unnest(made) m) m;
    perform amp_forget_derived(p.name, sorted.void_hosts, sorted.void_ids) where sorted.void_ids is not null;
    insert into amp_derived (product, host_id, url_id, source, recipe, problem)
    select p.name, m.host_id, m.url_id, m.source, m.recipe, m.problem from unnest(made) m where m.source is not null
    on conflict on constraint amp_derived_pkey do update
    set (source, recipe, problem) = (excluded.source, excluded.recipe, excluded.problem);
    perform amp_queue_index(p.name, sorted.hosts, sorted.ids, since => job.since);
    return to_json(coalesce(sorted.ids, '{}'));
end $$;

-- Gives back a worker's job. With two strikes each of its pages is a job of its own, and with five that page fails.
create or replace function amp_release_index_jobs(worker integer, strike integer) returns void language plpgsql as $$
declare
    job amp_index_job;
begin
    for job in update amp_index_job set worker_id = null, strikes = strikes + strike where worker_id = worker returning * loop
        continue when job.strikes < 2 or cardinality(job.url_ids) = 1;
        delete from amp_index_job where id = job.id;
        insert into amp_index_job (product, since, strikes, host_ids, url_ids)
        select job.product, job.since, job.strikes, array[host_id], array[id] from unnest(job.host_ids, job.url_ids) k (host_id, id);
    end loop;
end $$;
