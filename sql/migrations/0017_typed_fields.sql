-- The values of a record that are null because they could not be read: [[field, text, problem], …].
alter table amp_item add column unread jsonb;

-- The view items_NAME of each extractor, as db/item_views.py last made it.
create table amp_item_view (
    extractor text primary key,
    name text not null,
    -- In the order in which the user wrote them, which the rules do not keep.
    fields text[] not null,
    query text not null
);
