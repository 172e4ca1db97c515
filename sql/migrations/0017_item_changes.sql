alter table amp_host add revisited boolean not null default false;
comment on column amp_host.revisited is 'A page of it has been queued again, so its first crawl is over, and records that appear are news.';

alter table amp_document add recipe bigint, add watched_digest bigint, add is_cut boolean not null default false;
comment on column amp_document.recipe is 'A digest of the extractors, the parser and ignore_changes that read it; null if there were none.';
comment on column amp_document.watched_digest is 'As digest, less what ignore_changes matches; null if that is not set.';
comment on column amp_document.is_cut is 'An error ended its reading, so it may have more records than were found.';

create table amp_sighting (
    url_id bigint not null,
    seen_at timestamptz not null,
    due_at timestamptz not null,
    recipe bigint,
    host_id integer not null,
    attempt integer not null,
    position integer not null,
    is_present boolean not null,
    extractor text not null,
    key text collate "C",
    data jsonb,
    stored_data jsonb
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);
create index amp_sighting_url on amp_sighting (host_id, url_id);
create index amp_sighting_due on amp_sighting (due_at);
comment on table amp_sighting is 'A keyed record that joined or left a page, until it is known whether it only moved: see routines/81_item_changes.sql.';
comment on column amp_sighting.due_at is 'When it is next looked at.';
comment on column amp_sighting.data is 'As today''s code reads it; null if that does not find it.';
comment on column amp_sighting.stored_data is 'As it was stored, if other code read that.';

create sequence amp_item_cursor as bigint;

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
comment on table amp_item_change is 'How records changed, in the order of commits.';
