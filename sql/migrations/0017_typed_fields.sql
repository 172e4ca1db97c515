-- The values of a record that are null because they could not be read: [[field, text, problem], …].
alter table amp_item add column unread jsonb;

-- For listing one extractor's records. Every row meets the first one's condition, which keeps the planner from taking it
-- for a look-up by page while the table is small.
create index amp_item_extractor on amp_item (extractor, host_id, url_id, attempt, position) where extractor >= '';
create index amp_item_unread on amp_item (extractor, host_id, url_id, attempt, position) where unread is not null;

-- The view items_NAME of each extractor, as db/item_views.py last made it.
create table amp_item_view (
    extractor text primary key,
    name text not null,
    -- In the order in which the user wrote them, which the rules do not keep.
    fields text[] not null,
    query text not null
);
