-- Which hosts and folders are in the crawl. That depends on every seed so far, so it is decided
-- here, under the host's lock. The rules that need only the URL are in policy/scope.py.

drop type if exists amp_site cascade;
create type amp_site as (name text, domain text);

create or replace function amp_host_scope(rules jsonb, name text, domain text, seed_name text) returns text
language sql stable
return case
    when seed_name is not null then
        case when amp_rule(rules, name, seed_name, 'match_path')::boolean then 'folders' else 'whole' end
    when exists (select from amp_host s
                 where s.domain = amp_host_scope.domain and s.seed_name is not null
                   and amp_rule(rules, s.name, s.seed_name, 'match_domain')::boolean) then 'whole'
    else 'none'
end;

create or replace function amp_path(url text) returns text language sql immutable
return substr(url, 8 + strpos(substr(url, 9), '/'));

-- Cut short, so that it fits an index entry.
create or replace function amp_folder_of(url text) returns text language sql immutable
return left(regexp_replace(split_part(amp_path(url), '?', 1), '[^/]*$', ''), 1000);

create or replace function amp_in_folders(integer, url text) returns boolean language sql stable
return exists (select from amp_folder f where f.host_id = $1 and starts_with(amp_path(url), f.path));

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
    crawl amp_crawl;
begin
    while cardinality(sites) > 0 loop
        ids := array(select (select h.id from amp_host h where h.name = s.name) from unnest(sites) s);
        exit when array_position(ids, null) is null;
        select * into crawl from amp_crawl where one;
        insert into amp_host (name, domain, scope, paused, instance)
        select s.name, s.domain, amp_host_scope(crawl.rules, s.name, s.domain, null), crawl.paused,
               nullif(amp_host_rule(crawl.rules, s.name, null, 'instance') #>> '{}', 'any')
        from unnest(sites) with ordinality s (name, domain, n) where ids[s.n] is null order by s.name
        on conflict do nothing;
    end loop;
    perform from amp_host where id = any (ids || others) order by id for no key update;
    return ids;
end $$;

-- Works out which machine may lease these hosts: the one that their section names, else the one that seeded them.
create or replace function amp_pin_hosts(host_ids integer[]) returns void language plpgsql as $$
begin
    update amp_host h set instance = pin.instance
    from unnest(host_ids) k (id), amp_host_at(k.id) was, amp_crawl c,
         nullif(coalesce(amp_host_rule(c.rules, was.name, was.seed_name, 'instance') #>> '{}', was.seeded_by), 'any') pin (instance)
    where c.one and h.id = k.id and h.instance is distinct from pin.instance;
end $$;

-- Works out the scope of these hosts again, and moves their URLs in or out.
create or replace function amp_update_scope(host_ids integer[]) returns void language plpgsql as $$
declare
    rules jsonb := (select c.rules from amp_crawl c where one);
    probing boolean := coalesce((rules -> '' -> 'check_external')::boolean, false);
    h amp_host;
    returning_ids bigint[];
begin
    perform amp_pin_hosts(host_ids);
    for h in
        update amp_host set scope = amp_host_scope(rules, name, domain, seed_name) where id = any (host_ids)
        returning *
    loop
        continue when not exists (select from amp_url where host_id = h.id);
        with moved as (
            select u.id, inside or probe as is_wanted,
                   case when u.role = 'sitemap' then 'sitemap' when probe and not inside then 'probe' else 'page' end as role
            from amp_url u, amp_in_scope(h.scope, h.id, u.role, u.url) inside,
                 lateral (values (probing and u.role <> 'sitemap')) v (probe)
            where u.host_id = h.id and case
                when inside then u.reason = 'off_scope' or u.role = 'probe'
                when probing and u.role = 'page' then u.state = 'queued' or u.reason = 'off_scope' and not u.in_sitemap
                else u.state = 'queued' and not (probing and u.role = 'probe')
            end
        ), updated as (
            update amp_url u
            set role = m.role, due_at = null, tries = 0, detail = null,
                state = case when m.is_wanted then u.state else 'skipped' end,
                reason = case when m.is_wanted then u.reason else 'off_scope' end
            from moved m, amp_url_tid(h.id, m.id) place where u.ctid = place
            returning u.id, m.is_wanted and u.state <> 'queued' as comes_back
        )
        select array_agg(id) into returning_ids from updated where comes_back;
        perform amp_requeue(array_agg(h.id), array_agg(id)) from unnest(returning_ids) id;
    end loop;
end $$;

-- Whitelists the hosts and folders of seeds. With `origin` null the user named them; otherwise a
-- seed of that host redirected to them.
create or replace function amp_whitelist_seeds(host_ids integer[], urls text[], origin integer) returns void
language plpgsql as $$
declare
    source amp_host := (select h from amp_host h where id = origin);
    rules jsonb := (select c.rules from amp_crawl c where one);
    widened integer[];
    named integer[];
    unencrypted integer[];
begin
    with added as (
        insert into amp_folder
        select distinct s.host_id, amp_folder_of(s.url) from unnest(host_ids, urls) s (host_id, url)
        on conflict do nothing returning host_id
    )
    select array(select h.id from (select distinct host_id from added) a, amp_host_at(a.host_id) h
                 where h.scope = 'folders')
    into widened;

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

    if origin is null then
        widened := widened || array(
            select sibling.id from unnest(named) n (id), amp_host_at(n.id) h,
                 lateral (select id from amp_host where domain = h.domain and scope = 'none' offset 0) sibling
            where amp_rule(rules, h.name, h.seed_name, 'match_domain')::boolean);
        perform amp_requeue(array_agg(host_id), array_agg(id)) from amp_url
        where reason = 'private_address' and host_id = any (named);
    end if;
    perform amp_update_scope(widened || named);

    -- Workers hold in memory what a leased host may be sent, and which section speaks for a host.
    if origin is null and cardinality(unencrypted) > 0 or exists (
        select from unnest(named) n (id), amp_host_at(n.id) h, amp_crawl c
        where c.one and case when origin is null then h.worker_id is not null
                             else c.origins ?| amp_sections(h.seed_name, null) end) then
        update amp_crawl set epoch = epoch + 1 where one;
    end if;
end $$;
