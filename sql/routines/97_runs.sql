-- What a run came to, for `--strict`. A run is known by the time at which it began.

-- Every URL that was a page when the run began, with that version in `was`, and what the run made of it: `gone`, `failed`,
-- `confirmed`, or null if the run left it alone. One that is left to wait for its host has failed.
create or replace function amp_known_pages(since timestamptz)
returns table (host_id integer, id bigint, url text, was integer, version integer, outcome text, cause text)
language sql stable as $$
    select u.host_id, u.id, u.url, before.version, u.version,
           case when u.state = 'queued' then case when (select amp_outlook()) = 'waiting' and (u.due_at is null or u.tries > 0)
                                                       and not (select paused from amp_host_at(u.host_id)) then 'failed' end
                when (greatest(u.fetched_at, u.refused_at) >= since) is not true then null
                when u.version is null then 'gone'
                when u.state = 'failed' or u.reason in ('robots', 'mime_type', 'private_address') then 'failed'
                when u.state = 'fetched' then 'confirmed' end,
           case when u.version is null and u.redirect_id is not null then 'a redirect'
                else coalesce(u.detail, u.reason, 'its host asks to wait') end
    from amp_url u, lateral (select f.version from amp_fetch f where (f.host_id, f.url_id) = (u.host_id, u.id) and f.fetched_at < since
                             order by f.attempt desc limit 1) before
    where u.attempts > 0 and before.version is not null
$$;

-- Each extractor that has records in a version of a page, with a null `field`, and each field that has a value there.
create or replace function amp_filled_fields(host integer, id bigint, version integer) returns table (extractor text, field text)
language sql stable rows 5 as $$
    select distinct i.extractor, f.field from amp_item i, lateral (
        select null union all select key from jsonb_each(i.data) where jsonb_typeof(i.data) = 'object' and value not in ('null', '[]', '""')
    ) f (field)
    where (i.host_id, i.url_id, i.attempt) = ($1, $2, $3)
$$;
