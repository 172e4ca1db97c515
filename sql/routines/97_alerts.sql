-- Alerts. A row is new if the query gives it more times than at the last check, so a query needs no cursor.

-- The rows of the user's query, which cannot write. Times are in UTC, so that a row is the same to every command.
create or replace function amp_read_rows(query text) returns setof json language plpgsql set timezone = 'UTC' as $$
declare
    found_row record;
begin
    set transaction read only;
    for found_row in execute query loop
        return next to_json(found_row);
    end loop;
    -- This ends the read-only part, and undoes whatever the query has set. The rows stay.
    raise sqlstate 'AM002';
exception when sqlstate 'AM002' then
    return;
end $$;

-- Runs an alert's query, and puts the new rows in the outbox. The caller has locked the alert.
-- `skipped` counts the rows of a first check that were the past. If the query fails, only its error is recorded.
create or replace function amp_check_alert(alert text, out raised bigint, out skipped bigint, out failure text)
language plpgsql as $$
declare
    a amp_alert := (select x from amp_alert x where name = alert);
    at_rest boolean := amp_outlook() <> 'working';
begin
    with result as materialized (
        select data, n, md5(data::text)::uuid as digest from amp_read_rows(a.query) with ordinality r (data, n)
    ), difference as materialized (
        select digest, coalesce(r.times, 0) as times, coalesce(m.times, 0) as known, m.is_missed,
               coalesce(r.times, 0) < m.times and not (at_rest or a.skips_past or m.is_missed) as is_doubtful
        from (select digest, count(*) as times from result group by 1) r
        full join (select * from amp_alert_match where name = alert) m using (digest)
        where r.times is distinct from m.times or m.is_missed
    ), cleared as (
        delete from amp_alert_match m using difference d
        where m.name = alert and m.digest = d.digest and d.times = 0 and d.is_doubtful is not true
    ), remembered as (
        insert into amp_alert_match (name, digest, times, is_missed)
        select alert, digest, case when is_doubtful then known else times end, is_doubtful is true
        from difference where times > 0 or is_doubtful
        on conflict (name, digest) do update set times = excluded.times, is_missed = excluded.is_missed
    ), fresh as (
        insert into amp_alert_row (name, data)
        select alert, data from (
            select data, n, known, row_number() over (partition by digest order by n) as nth
            from result join difference using (digest) where times > known and not a.skips_past) r
        where nth > known order by n
        returning 1
    )
    select (select count(*) from fresh), (select count(*) from result where a.skips_past) into raised, skipped;
    update amp_alert set skips_past = false, error = null where name = alert and (skips_past or error is not null);
exception when query_canceled or others then
    raised := 0;
    skipped := 0;
    failure := case sqlstate
        when '57014' then format('it was stopped after %s', current_setting('statement_timeout'))
        else sqlerrm end;
    update amp_alert set error = failure where name = alert;
end $$;

create or replace view alerts as
select name, data::jsonb as data, raised_at, sent_at, error from amp_alert_row;

comment on view alerts is 'Every row that an alert has raised.';
comment on column alerts.name is 'The name of the [alert:NAME] section.';
comment on column alerts.data is 'The row, by the names of the columns of its query.';
comment on column alerts.raised_at is 'When it was found.';
comment on column alerts.sent_at is 'When the last of its destinations took it; null while it waits.';
comment on column alerts.error is 'Why it could not be sent, while it waits.';
