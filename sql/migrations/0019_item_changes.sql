-- How records change: see routines/81_item_changes.sql.

-- A page of it has been queued again, so its first crawl is over, and records that appear are news.
alter table amp_host add column revisited boolean not null default false;

alter table amp_document
    -- An error ended its reading, so it may have more records than were found.
    add column is_cut boolean not null default false,
    -- An extractor passed over markup that it could not read, so records may be missing.
    add column is_partly_read boolean not null default false;

-- A keyed record that joined or left a page, until it is known whether it only moved.
create table amp_sighting (
    url_id bigint not null,
    seen_at timestamptz not null,
    -- When it is next looked at.
    due_at timestamptz not null,
    recipe bigint,
    host_id integer not null,
    attempt integer not null,
    position integer not null,
    is_present boolean not null,
    extractor text not null,
    key text collate "C",
    -- As today's code reads it; null if that does not find it.
    data jsonb,
    -- As it was stored, if other code read that.
    stored_data jsonb
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);
create index amp_sighting_url on amp_sighting (host_id, url_id);
create index amp_sighting_due on amp_sighting (due_at);

create sequence amp_item_cursor as bigint;

-- How records changed, in the order of commits.
create table amp_item_change (
    cursor bigint primary key,
    url_id bigint not null,
    changed_at timestamptz not null,
    host_id integer not null,
    position integer not null,
    extractor text not null,
    key text collate "C",
    change text not null constraint item_change_is_named check (change in ('new', 'changed', 'gone')),
    field text,
    old jsonb,
    new jsonb
);
create index amp_item_change_url on amp_item_change (host_id, url_id);
create index amp_item_change_key on amp_item_change (host_id, md5(key), cursor) where key is not null;
