-- What the console says of a site: when it is asked next, and what is wrong with it. Each reads a few rows.

-- When a host with queued URLs is next asked, if that is a wait to tell of and not just its delay.
create or replace function amp_waits_until(h amp_host) returns timestamptz language sql stable
return (select due from (
            select case when exists (select from amp_worker w where w.id = h.worker_id and h.id = any (w.claimed_hosts))
                        then h.next_fetch_at else greatest(h.work_at, h.next_fetch_at) end) d (due)
        where h.queued > 0 and not h.paused
          and due > now() + amp_seconds(least(greatest(amp_delay((select rules from amp_crawl where one), h) + 1, 5), 540)));

-- The fields of SiteTrouble in db/console_sites.py, or null if the host is sound. Some broken links are no trouble.
create or replace function amp_site_trouble(h amp_host) returns json language plpgsql stable as $$
declare
    kind text;
    cause record;
begin
    if h.failed > 0 then
        kind := 'signed_out';
        select url, reason, case h.gave_up_reason when reason then h.gave_up_detail else detail end as detail into cause
        from amp_url where reason = 'logged_out' and host_id = h.id limit 1;
        if found then
            return to_jsonb(cause) || jsonb_build_object('kind', kind);
        end if;
    end if;
    if h.gave_up_at is not null then
        return json_build_object('kind', 'given_up', 'reason', h.gave_up_reason, 'detail', h.gave_up_detail);
    end if;

    if h.queued > 0 then
        kind := 'retrying';
        select u.url, f.reason, f.detail into cause
        from (select url_id from amp_timer where host_id = h.id and h.trouble >= 1 order by due_at desc limit 5) t,
             amp_url_at(h.id, t.url_id) u,
             lateral (select * from amp_fetch where host_id = h.id and url_id = u.id and attempt = u.attempts offset 0) f
        where f.reason is not null order by f.fetched_at desc limit 1;
        if not found then
            select scheme || '://' || h.name || '/robots.txt' as url, null as reason, null as detail into cause
            from amp_robots where host_id = h.id and failures > 0 and body is null limit 1;
        end if;
        -- A URL has no timer once its next try is due, or when it has had its last.
        if not found and h.trouble >= 1 then
            return json_build_object('kind', kind, 'reason', null, 'detail', null);
        end if;
    elsif h.pages = 0 and h.seed_name = h.name then
        kind := 'no_page';
        select coalesce(d.url, s.url) as url, coalesce(d.reason, s.reason) as reason, coalesce(d.detail, s.detail) as detail into cause
        from (select * from amp_url where host_id = h.id and seed order by id limit 1) s
             left join amp_destination(s.host_id, s.id) d on true, amp_host_at(coalesce(d.host_id, h.id)) target
        where (target.pages + target.queued = 0 or d.reason = 'off_scope') and coalesce(d.reason, '') <> 'page_limit'
          and (coalesce(d.reason, s.reason) is not null or (select unparsed = 0 from amp_totals));
    elsif h.failed > 0 and h.pages > 0 then
        kind := 'down';
        select null as url, reason, detail into cause from amp_robots
        where host_id = h.id and reason is not null and not exists (select from amp_robots where host_id = h.id and body is not null);
        if not found then
            -- One slow or faulty page may be the last that was asked for, so those take more than one.
            select u.url, u.reason, u.detail into cause
            from (values ('dns', 1), ('connect', 1), ('tls', 1), ('timeout', 2), ('blocked', 2), ('http_error', 2)) r (name, trouble),
                 lateral (select * from amp_url where h.trouble >= r.trouble and reason = r.name and host_id = h.id limit 30) u
            where u.reason <> 'http_error' or u.status >= 500 or u.status = 429
            order by u.fetched_at desc nulls last limit 1;
        end if;
    else
        return null;
    end if;
    return case when found then to_jsonb(cause) || jsonb_build_object('kind', kind) end;
end $$;
