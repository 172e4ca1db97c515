-- Which hosts and folders are in the crawl. That depends on every seed so far, so it is decided
-- here, under the host's lock. The rules that need only the URL are in policy/scope.py.

drop type if exists amp_site cascade;
create type amp_site as (name text, domain text);

-- Those of `domains` that a seed with match_domain has brought in whole.
create or replace function amp_open_domains(rules jsonb, domains text[]) returns setof text language plpgsql stable as $$
begin
    if jsonb_path_exists(rules, '$.*.match_domain ? (@ == true)') then
        return query
        select d.name from (select distinct unnest(domains)) d (name), lateral (
            select from amp_host s where s.domain = d.name and s.seed_name is not null
              and amp_rule(rules, s.name, s.seed_name, 'match_domain')::boolean limit 1) seed;
    end if;
end $$;

create or replace function amp_host_scope(rules jsonb, name text, seed_name text, in_open_domain boolean) returns text
language sql stable
return case
    when seed_name is not null then
        case when amp_rule(rules, name, seed_name, 'match_path')::boolean then 'folders' else 'whole' end
    when in_open_domain then 'whole'
    else 'none'
end;

create or replace function amp_path(url text) returns text language sql immutable
return substr(url, 8 + strpos(substr(url, 9), '/'));

-- Cut short, so that it fits an index entry.
create or replace function amp_folder_of(url text) returns text language sql immutable
return left(regexp_replace(split_part(amp_path(url), '?', 1), '[^/]*$', ''), 1000);

create or replace function amp_file_of(url text) returns text language sql immutable
return left(split_part(amp_path(url), '?', 1), 1000);

-- Looks up the URL's own path and each folder above it, so the number of folders does not matter.
create or replace function amp_in_folders(integer, url text) returns boolean language plpgsql stable as $$
declare
    file text := amp_file_of(url);
    paths text[] := array[file];
    folder text := '';
    part text;
begin
    foreach part in array trim_array(string_to_array(file, '/'), 1) loop
        folder := folder || part || '/';
        paths := paths || folder;
    end loop;
    return exists (select from unnest(paths) p (path),
                   lateral (select from amp_folder f where f.host_id = $1 and f.path = p.path offset 0) f);
end $$;

create or replace function amp_keeps_sitemaps(integer) returns boolean language sql stable
return exists (select from amp_sitemap_host s, amp_host_at(s.named_by) h where s.host_id = $1 and h.scope <> 'none');

create or replace function amp_in_scope(scope text, host_id integer, role text, url text) returns boolean
language sql stable
return case when scope = 'whole' or role = 'asset' then true
            when scope = 'folders' then role = 'sitemap' or amp_in_folders(host_id, url)
            else role = 'sitemap' and amp_keeps_sitemaps(host_id) end;

-- Whether a URL has had its turn and may have another. A stored page stays one when a later turn is skipped.
create or replace function amp_is_done(state text, reason text, version integer) returns boolean language sql immutable
return state in ('fetched', 'failed') or (version is not null and reason in ('mime_type', 'expired', 'private_address')) is true;

-- Whether today's rules would still let in a URL that earlier ones did.
create or replace function amp_is_wanted(rules jsonb, scope text, host_id integer, role text, url text) returns boolean
language sql stable
return case when role = 'asset' then jsonb_path_exists(rules, '$.*.assets ? (@ == true)')
            when role = 'probe' and (rules -> '' -> 'check_external')::boolean then true
            else amp_in_scope(scope, host_id, role, url) end;

-- Finds or creates `sites`, and locks them and `others` in one order. Returns the ids of `sites`.
create or replace function amp_lock_hosts(sites amp_site[], others integer[]) returns integer[]
language plpgsql as $$
declare
    ids integer[] := '{}';
    rules jsonb;
begin
    while cardinality(sites) > 0 loop
        ids := array(select (select h.id from amp_host h where h.name = s.name) from unnest(sites) s);
        exit when array_position(ids, null) is null;
        rules := amp_rules();
        insert into amp_host (name, domain, scope, paused, instance)
        select s.name, s.domain,
               amp_host_scope(rules, s.name, null, s.domain in (select amp_open_domains(rules, array(select domain from unnest(sites))))),
               (select paused from amp_crawl where one),
               nullif(amp_host_rule(rules, s.name, null, 'instance') #>> '{}', 'any')
        from unnest(sites) with ordinality s (name, domain, n) where ids[s.n] is null order by s.name
        on conflict do nothing;
    end loop;
    perform from amp_host where id = any (ids || others) order by id for no key update;
    return ids;
end $$;

-- Works out which machine may lease these hosts: the one that their section names, else the one that seeded them.
create or replace function amp_pin_hosts(host_ids integer[]) returns void language plpgsql as $$
declare
    rules jsonb := amp_rules();
begin
    update amp_host h set instance = pin.instance
    from unnest(host_ids) k (id), amp_host_at(k.id) was,
         nullif(coalesce(amp_host_rule(rules, was.name, was.seed_name, 'instance') #>> '{}', was.seeded_by), 'any') pin (instance)
    where h.id = k.id and h.instance is distinct from pin.instance;
end $$;

-- How many rows one step of a task takes on, and so how long a host may be locked for it.
create or replace function amp_step_size() returns integer language sql immutable
return 1000;

-- Has the downloaders that hold these hosts give them back, and voids what they think of them.
create or replace function amp_revoke_leases(host_ids integer[]) returns void language plpgsql as $$
begin
    update amp_host set revoked_from = worker_id where id = any (host_ids) and worker_id is not null;
    if found then
        perform amp_notify_stage('download');
    end if;
end $$;

-- Works out the scope and the machine of these hosts again. The caller holds their locks, and moves their URLs.
create or replace function amp_scope_hosts(host_ids integer[]) returns void language plpgsql as $$
declare
    rules jsonb := amp_rules();
    domains text[] := array(select h.domain from unnest(host_ids) k (id), amp_host_at(k.id) h where h.seed_name is null);
    changed integer[];
begin
    perform amp_pin_hosts(host_ids);
    with scoped as (
        update amp_host h set scope = due.scope
        from unnest(host_ids) k (id), amp_host_at(k.id) was,
             amp_host_scope(rules, was.name, was.seed_name, was.domain in (select amp_open_domains(rules, domains))) due (scope)
        where h.id = k.id and h.scope <> due.scope returning h.id
    )
    select array_agg(id) into changed from scoped;
    perform amp_revoke_leases(changed) where changed is not null;
end $$;

-- Moves these URLs in or out, as the scope of their hosts now says. The caller holds the hosts' locks.
create or replace function amp_scope_urls(host_ids integer[], url_ids bigint[]) returns void language plpgsql as $$
declare
    probing boolean := coalesce((amp_rules() -> '' -> 'check_external')::boolean, false);
    back record;
begin
    with moved as (
        select u.host_id, u.id, inside or probe as is_wanted,
               case when u.role = 'sitemap' then 'sitemap' when probe and not inside then 'probe' else 'page' end as role
        from unnest(host_ids, url_ids) k (host_id, id), amp_url_at(k.host_id, k.id) u, amp_host_at(k.host_id) h,
             amp_in_scope(h.scope, h.id, u.role, u.url) inside, lateral (values (probing and u.role <> 'sitemap')) v (probe)
        where case
            when inside then u.reason = 'off_scope' or u.role = 'probe'
            when probing and u.role = 'page' then u.state = 'queued' or u.reason = 'off_scope' and not u.in_sitemap
            else u.state = 'queued' and not (probing and u.role = 'probe')
        end
    ), updated as (
        update amp_url u
        set role = m.role, due_at = null, tries = 0, detail = null,
            state = case when m.is_wanted then u.state else 'skipped' end,
            reason = case when m.is_wanted then u.reason else 'off_scope' end
        from moved m, amp_url_tid(m.host_id, m.id) place where u.ctid = place
        returning u.host_id, u.id, m.is_wanted, u.state
    )
    select array_agg(host_id) filter (where is_wanted and state <> 'queued') as hosts,
           array_agg(id) filter (where is_wanted and state <> 'queued') as ids,
           array_agg(distinct host_id) filter (where not is_wanted) as narrowed
    into back from updated;
    perform amp_requeue(back.hosts, back.ids);
    perform amp_revoke_leases(back.narrowed) where back.narrowed is not null;
end $$;

-- Moves the URLs of these hosts in or out: at once if they are few, and else as a task. The caller holds the hosts' locks.
create or replace function amp_rescope(hosts integer[]) returns void language plpgsql as $$
declare
    known record;
begin
    hosts := array(select distinct k.id from unnest(hosts) k (id),
                   lateral (select from amp_url u where u.host_id = k.id limit 1) u order by 1);
    select array_agg(host_id) as hosts, array_agg(id) as ids into known
    from (select u.* from unnest(hosts) k (id), lateral (select host_id, id from amp_url where host_id = k.id offset 0) u
          limit amp_step_size()) u;
    if cardinality(known.ids) < amp_step_size() then
        perform amp_scope_urls(known.hosts, known.ids);
    elsif known.ids is not null and not exists (
        select from amp_task t where id > 0 and phase <> 'finished' and phase = 'new' and kind = 'scope' and t.host_ids = hosts) then
        perform amp_start_task('scope', hosts, '{}', attended => false);
    end if;
end $$;

-- Adds to the whitelist of folders. Returns the hosts on which that may let in URLs that are known.
create or replace function amp_add_folders(host_ids integer[], paths text[]) returns integer[] language plpgsql as $$
declare
    may_have_probes boolean := amp_rules() -> '' ? 'check_external';
    widened integer[];
begin
    with added as (
        insert into amp_folder select distinct * from unnest(host_ids, paths) on conflict do nothing returning host_id
    )
    select array(select h.id from (select distinct host_id from added) a, amp_host_at(a.host_id) h
                 where h.scope = 'folders' and (may_have_probes or exists (
                     select from amp_url u where u.reason = 'off_scope' and u.host_id = h.id offset 0)))
    into widened;
    return widened;
end $$;

-- Under match_path, only the server can tell whether the seed /docs is a page in / or the folder /docs/. So
-- until it has answered, the seed admits just itself. This adds the folders of those of these URLs that are such seeds.
create or replace function amp_settle_folders(host_ids integer[], url_ids bigint[]) returns void language plpgsql as $$
declare
    narrow integer[] := array(
        select h.id from (select distinct unnest(host_ids)) k (id), amp_host_at(k.id) h where h.scope = 'folders');
    settled record;
begin
    if cardinality(narrow) = 0 then
        return;
    end if;
    select array_agg(u.host_id) as hosts,
           array_agg(case when starts_with(amp_file_of(t.url), file || '/') then file || '/' else amp_folder_of(u.url) end) as paths
    into settled
    from (select * from unnest(host_ids, url_ids) k (host_id, id) where k.host_id = any (narrow) offset 0) k
    cross join amp_url_at(k.host_id, k.id) u cross join amp_file_of(u.url) file
    left join amp_url_at(u.redirect_host, u.redirect_id) t on true
    where u.seed and u.state <> 'queued'
      -- A hop to https or www leaves the question to its target. A failure answers it only for what looks like a file.
      and (t.seed and amp_file_of(t.url) = file) is not true
      and (u.state <> 'failed' or u.status in (404, 410) or file ~* '\.[a-z]+$');
    if settled.hosts is not null then
        perform amp_rescope(amp_add_folders(settled.hosts, settled.paths));
    end if;
end $$;

-- Whitelists the hosts and folders of seeds. With `origin` null the user named them; otherwise a
-- seed of that host redirected to them. Unless they are `answered`, amp_settle_folders has the last word.
create or replace function amp_whitelist_seeds(host_ids integer[], urls text[], origin integer, answered boolean = false)
returns void language plpgsql as $$
declare
    source amp_host := (select h from amp_host h where id = origin);
    rules jsonb := amp_rules();
    widened integer[];
    named integer[];
    unencrypted integer[];
    domains text[];
begin
    with changed as (
        update amp_host h
        set seed_name = coalesce(source.seed_name, h.name), seeded_by = coalesce(source.seeded_by, h.seeded_by),
            trusted = origin is null or source.trusted and (amp_sections(h.name, null))[2] = (amp_sections(source.name, null))[2]
        where h.id = any (array(select distinct unnest(host_ids)))
          and (h.seed_name is null or origin is null and not h.trusted)
        returning h.id
    )
    select array(select id from changed) into named;

    with changed as (
        update amp_host h set seeded_over_http = true
        where h.id = any (array(select distinct s.host_id from unnest(host_ids, urls) s (host_id, url) where s.url like 'http:%'))
          and not h.seeded_over_http and (origin is null or source.seeded_over_http and h.seed_name = source.seed_name)
        returning h.id, h.worker_id
    )
    select array(select id from changed where worker_id is not null) into unencrypted;

    select amp_add_folders(array_agg(h.id), array_agg(
        case when not answered and amp_rule(rules, h.name, h.seed_name, 'match_path')::boolean
             then amp_file_of(s.url) else amp_folder_of(s.url) end))
    into widened from unnest(host_ids, urls) s (host_id, url), amp_host_at(s.host_id) h;
    perform amp_scope_hosts(named);
    perform amp_rescope(widened || named);

    -- Workers hold in memory what a leased host may be sent, and which section speaks for a host.
    if origin is null then
        perform amp_revoke_leases(named || unencrypted);
        perform amp_requeue(array_agg(host_id), array_agg(id)) from amp_url
        where reason = 'private_address' and host_id = any (named);
        domains := array(select distinct h.domain from unnest(named) n (id), amp_host_at(n.id) h
                         where amp_rule(rules, h.name, h.seed_name, 'match_domain')::boolean);
        if cardinality(domains) > 0 then
            perform amp_start_task('scope', '{}', jsonb_build_object('domains', domains), attended => false);
        end if;
    elsif exists (select from unnest(named) n (id), amp_host_at(n.id) h, amp_crawl c
                  where c.one and c.origins ?| amp_sections(h.seed_name, null)) then
        perform amp_revoke_leases(named);
        update amp_crawl set epoch = epoch + 1 where one;
    end if;
end $$;
