-- name: adopt_alert
insert into amp_alert as a (name, query, skips_past) values ($name, $query, $skips_past)
on conflict (name) do update set query = excluded.query, skips_past = excluded.skips_past, error = null
where a.query <> excluded.query;

-- name: alert_skips_past
select exists (select from amp_alert where name = $name and skips_past);

-- name: lock_alert
-- The server takes the lock from a process that is frozen.
select query, set_config('idle_in_transaction_session_timeout', $patience, true)
from amp_alert where name = $name for update;

-- name: limit_alert_query
select set_config('statement_timeout', $milliseconds, true);

-- name: check_alert
select * from amp_check_alert($name);

-- name: fail_alert
update amp_alert set error = $error where name = $name and query = $query;

-- name: alert_has_unsent
select exists (select from amp_alert_row where name = $name and sent_at is null);

-- name: unsent_alert_rows
-- How many rows a destination lacks, and the first of them as pairs of column and text.
with unsent as not materialized (
    select * from amp_alert_row where name = $name and sent_at is null and $destination <> all (delivered_to)
)
select (select count(*) from unsent) as total, coalesce(json_agg((
           select json_agg(json_build_array(key, left(value, $width::integer)) order by n)
           from json_each_text(data) with ordinality c (key, value, n)) order by id), '[]') as first
from (select * from unsent order by id limit $rows) r;

-- name: deliver_alert_rows
update amp_alert_row set delivered_to = delivered_to || $destination::text
where name = $name and sent_at is null and $destination <> all (delivered_to);

-- name: fail_alert_rows
update amp_alert_row set error = $error
where name = $name and sent_at is null and $destination <> all (delivered_to) and error is distinct from $error;

-- name: settle_alert_rows
update amp_alert_row set sent_at = clock_timestamp(), error = null
where name = $name and sent_at is null and delivered_to @> $destinations::text[];

-- name: alert_troubles
select name, a.error as query_error, coalesce(r.unsent, 0) as unsent, r.error as send_error
from amp_alert a
left join (select name, count(*) as unsent, max(error) as error from amp_alert_row where sent_at is null group by 1) r using (name)
where a.error is not null or r.unsent > 0 order by name;

-- name: forget_alert
with dropped as (delete from amp_alert_row where name = $name)
delete from amp_alert where name = $name returning name;
