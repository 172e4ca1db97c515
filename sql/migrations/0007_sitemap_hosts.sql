-- A host that keeps sitemaps for another, whose robots.txt named one there. Nothing else on it is in scope for that.
create table amp_sitemap_host (
    host_id integer not null,
    named_by integer not null,
    primary key (host_id, named_by)
);
