alter table amp_host
    -- It was paused by name, and not only with the whole crawl.
    add column has_own_pause boolean not null default false;
update amp_host set has_own_pause = true where paused and not (select paused from amp_crawl);

create index amp_host_troubled on amp_host (id) where scope <> 'none' and (trouble >= 1 or gave_up_at is not null);
