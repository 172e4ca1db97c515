create or replace view amp_unread_values as
select u.url, i.extractor, i.position, v ->> 0 as field, v ->> 1 as text, v ->> 2 as problem
from amp_item i
join amp_url u on u.host_id = i.host_id and u.id = i.url_id and u.version = i.attempt
cross join jsonb_array_elements(i.unread) v
where i.unread is not null;

create or replace view unread_values as
select url, extractor, position, field, text, problem from amp_unread_values;

comment on view unread_values is 'Every value in items that is null because it could not be read as the type of its field.';
comment on column unread_values.url is 'The page.';
comment on column unread_values.extractor is 'As in items.';
comment on column unread_values.position is 'As in items.';
comment on column unread_values.field is 'The name of the field.';
comment on column unread_values.text is 'What its selector matched, up to 500 characters.';
comment on column unread_values.problem is 'Why that could not be read.';
