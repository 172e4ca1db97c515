-- An [alert:NAME] section that a command has run. Where it sends is a secret, and is not stored.
create table amp_alert (
    name text primary key,
    query text not null,
    -- Whether the rows that the query gives next are the past, to be remembered and not raised.
    skips_past boolean not null,
    -- Why the query failed, the last time that it ran.
    error text
);

-- The last result of an alert's query: each distinct row, and how many times it was there.
create table amp_alert_match (
    name text not null references amp_alert on delete cascade,
    digest uuid not null,
    times integer not null,
    -- Whether a check beside a working crawl found it fewer times. It may only have been between fetch and parse.
    is_missed boolean not null,
    primary key (name, digest)
);

-- The outbox. `data` is json, which keeps the order of the query's columns.
create table amp_alert_row (
    id bigint generated always as identity primary key,
    name text not null,
    data json not null,
    raised_at timestamptz not null default now(),
    -- The keys of the destinations that have it.
    delivered_to text[] not null default '{}',
    sent_at timestamptz,
    error text,
    constraint amp_alert_row_sent_has_no_error check (sent_at is null or error is null)
);
create index amp_alert_row_unsent on amp_alert_row (name, id) where sent_at is null;
