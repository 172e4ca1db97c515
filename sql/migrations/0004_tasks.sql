-- Steering and upkeep that is under way: see routines/88_tasks.sql.
create table amp_task (
    id bigint generated always as identity primary key,
    kind text not null constraint task_has_a_kind
        check (kind in ('rules', 'scope', 'depth', 'pause', 'retry', 'recrawl', 'purge', 'reparse', 'prune')),
    arguments jsonb not null,
    -- The hosts that it walks, in order; null for all.
    host_ids integer[],
    phase text not null default 'new' constraint task_has_a_phase check (phase in ('new', 'hosts', 'urls', 'finished')),
    -- The hand-overs that began too early to know of it.
    awaits text[],
    -- How far the walk has come, and the last host whose failures it forgot.
    after_host integer not null default 0,
    after_id bigint not null default 0,
    forgiven_host integer not null default 0,
    -- How many URLs or versions it has changed.
    changed bigint not null default 0,
    started_at timestamptz not null default now(),
    -- When the command that runs it last took a step. Null if it is left to the workers.
    attended_at timestamptz
);
create index amp_task_open on amp_task (id) where phase <> 'finished';
create index amp_task_finished on amp_task (started_at) where phase = 'finished';

-- URLs that a task must visit besides those of its walk.
create table amp_task_url (
    task_id bigint not null,
    url_id bigint not null,
    host_id integer not null,
    primary key (task_id, host_id, url_id)
);

-- Bodies that may have lost their last fetch. Whoever stores one again takes it off this list.
create table amp_orphan (
    id bigint generated always as identity primary key,
    hash bytea not null
);
create index amp_orphan_hash on amp_orphan (hash);

-- The worker that must give this host back, because what it remembers of it is out of date.
alter table amp_host add revoked_from integer;
create index amp_host_revoked on amp_host (revoked_from) where revoked_from is not null;

-- It was paused by name, and not only with the whole crawl.
alter table amp_host add has_own_pause boolean not null default false;
update amp_host set has_own_pause = true where paused and not (select paused from amp_crawl);

create index amp_host_troubled on amp_host (id) where scope <> 'none' and (trouble >= 1 or gave_up_at is not null);
