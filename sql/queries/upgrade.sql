-- name: upgrade_rights
-- The crawl's owner, whether this role can act as it, and whether this connection can write.
select pg_get_userbyid(relowner)::text, pg_has_role(relowner, 'member'), not current_setting('transaction_read_only')::boolean
from pg_class where oid = 'amp_version'::regclass;

-- name: begin_upgrade
-- What it creates belongs to the crawl's owner, even if a superuser runs it.
select set_config('role', $owner, true), set_config('statement_timeout', '0', true);

-- name: upgrade_blockers
-- Who is at work on the crawl. It runs on every older format, so it calls no routine.
with held as (
    select objid::integer as key from pg_locks
    where locktype = 'advisory' and classid = 'amp_worker'::regclass and objsubid = 2 and pid <> pg_backend_pid()
      and database = (select oid from pg_database where datname = current_database())
)
select format('%s (%s)', name, stage), backend is null from amp_worker
where case when backend is null then expires_at > clock_timestamp() else id in (select key from held) end
union all
select 'a command that is adding seeds', seeding_until is not null from amp_crawl
where seeding_until > clock_timestamp() or -1 in (select key from held)
order by 1;

-- name: lock_workers
lock table amp_worker in exclusive mode;

-- name: lock_seeding
select pg_try_advisory_xact_lock('amp_worker'::regclass::oid::integer, -1);

-- name: supersede_workers
-- The first new worker gives their claims back.
update amp_worker set superseded_at = now(), backend = null, expires_at = least(expires_at, now()) where superseded_at is null;

-- name: schema_objects
-- Every function, view, composite type and trigger in the schema, whoever made it. `stamp` changes when one does.
with here as (select oid from pg_namespace where nspname = current_schema())
select o.*, r.kind is not null as is_ours, r.stands_for,
       exists (select from pg_depend d where d.refobjid = o.oid and d.refclassid = o.catalog and d.deptype = 'n'
               and not exists (select from pg_rewrite w where d.classid = 'pg_rewrite'::regclass and w.oid = d.objid
                                                          and w.ev_class = o.oid)) as is_used
from (
    select 'function' as kind, proname::text as name, format('%I(%s)', proname, oidvectortypes(proargtypes)) as identity,
           oid, tableoid as catalog, xmin::text as stamp,
           format('(%s) returns %s', pg_get_function_arguments(oid), pg_get_function_result(oid)) as signature
    from pg_proc where pronamespace = (table here) and prokind = 'f'
    union all
    select case relkind when 'v' then 'view' else 'type' end, relname, quote_ident(relname), oid, tableoid, xmin::text, ''
    from pg_class where relnamespace = (table here) and relkind in ('v', 'c')
    union all
    select 'trigger', t.tgname, format('%I on %I', t.tgname, c.relname), t.oid, t.tableoid, t.xmin::text, ''
    from pg_trigger t join pg_class c on c.oid = t.tgrelid where c.relnamespace = (table here) and not t.tgisinternal
) o
left join amp_routine r using (kind, identity);

-- name: record_routines
with forgotten as (delete from amp_routine)
insert into amp_routine (kind, identity, stands_for)
select * from unnest($kinds::text[], $identities::text[], $stands_for::text[]);

-- name: names_taken
-- Of these names, those that a table, a type or anything else but a view of ours has.
select name from unnest($names::text[]) name, pg_namespace n
where n.nspname = current_schema()
  and (exists (select from pg_class where relnamespace = n.oid and relname = name)
       or exists (select from pg_type where typnamespace = n.oid and typname = name))
  and not exists (select from pg_class c join amp_routine r on r.kind = 'view' and r.identity = quote_ident(c.relname)
                  where c.relnamespace = n.oid and c.relname = name and c.relkind = 'v')
order by 1;

-- name: displaced_views
select stands_for, identity from amp_routine where kind = 'view' and stands_for is not null order by 1;

-- name: record_reclaimed_view
update amp_routine set identity = quote_ident(stands_for), stands_for = null where kind = 'view' and stands_for = $name;

-- name: hollowing_statements
-- They leave our views and functions their columns and signatures, and make them depend on nothing.
select format('create or replace view %s as select %s', c.oid::regclass, (
    select string_agg(format('null::%s%s as %I', format_type(atttypid, atttypmod),
                             ' collate ' || nullif(attcollation, 0)::regcollation, attname), ', ' order by attnum)
    from pg_attribute where attrelid = c.oid and attnum > 0))
from pg_class c where c.oid = any ($views::oid[])
union all
select format('create or replace function %I(%s) returns %s language sql as %L',
              proname, pg_get_function_arguments(oid), pg_get_function_result(oid), '')
from pg_proc where oid = any ($functions::oid[]) and prosqlbody is not null;

-- name: check_function_bodies
select set_config('check_function_bodies', $check::boolean::text, true);

-- name: forwarding_statement
-- It makes a function call `target` with its own arguments, and return the columns that it always has.
select format('create or replace function %I(%s) returns %s language sql set search_path = %I as %L',
    proname, pg_get_function_arguments(oid), pg_get_function_result(oid), current_schema(),
    format('select %s from %I(%s) f',
           coalesce((select string_agg('f.' || quote_ident(name), ', ' order by n)
                     from unnest(proargnames, proargmodes) with ordinality a (name, mode, n) where mode in ('o', 'b', 't')), '*'),
           $target::text, (select string_agg(chr(36) || n, ', ') from generate_series(1, pronargs) n)))
from pg_proc where oid = $function::oid;

-- name: object_privileges
-- A row for each privilege on these functions and views.
select o.kind, o.name, case a.grantee when 0 then 'public' else a.grantee::regrole::text end, a.privilege_type, a.is_grantable
from (
    select 'function' as kind, proname::text as name, coalesce(proacl, acldefault('f', proowner)) as acl
    from pg_proc where oid = any ($functions::oid[])
    union all
    select 'view', relname, coalesce(relacl, acldefault('r', relowner)) from pg_class where oid = any ($views::oid[])
) o, aclexplode(o.acl) a;

-- name: view_option_statements
-- Replacing a view forgets options such as security_invoker.
select format('alter view if exists %s set (%s)', oid::regclass, array_to_string(reloptions, ', '))
from pg_class where oid = any ($views::oid[]) and reloptions is not null;
