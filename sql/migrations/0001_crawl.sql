-- The tables are private and carry the prefix amp_, so that a crawl can share a schema with other
-- tables. The views in routines/ are the interface. There are no foreign keys: each would cost a
-- look-up per row on the hot path, and `ampelopsis verify` checks the same things on demand.

create table amp_crawl (
    one boolean primary key default true constraint crawl_is_one_row check (one),
    -- Moves whenever what workers keep in memory may be out of date.
    epoch integer not null default 0,
    -- {section: {setting: value}}, where the section is '' or a host's name.
    rules jsonb not null default '{}',
    -- {section: {setting: where it was set}}. A login is listed here and has no value in `rules`.
    origins jsonb not null default '{}',
    -- What the rules come to. 'steered' means that a downloader gives each URL its score.
    ordering text not null default 'breadth' constraint crawl_has_an_order check (ordering in ('breadth', 'depth', 'steered')),
    revisiting boolean not null default false,
    paused boolean not null default false,
    seeded_at timestamptz,
    seeding_until timestamptz
);
insert into amp_crawl default values;

-- Counters that `status` sums. Each connection adds to a row of its own, so none waits for another.
create table amp_tally (
    backend integer primary key,
    queued bigint not null default 0,
    fetched bigint not null default 0,
    failed bigint not null default 0,
    skipped bigint not null default 0,
    pages bigint not null default 0,
    unparsed bigint not null default 0,
    body_bytes bigint not null default 0,
    stored_bytes bigint not null default 0,
    -- Of `pages`, those that page_limit does not count.
    assets bigint not null default 0
) with (fillfactor = 20);

-- A row lasts as long as one connection of one worker. Its id is the fence on every write.
create table amp_worker (
    id integer generated always as identity primary key,
    stage text not null constraint worker_has_a_stage check (stage in ('download', 'drive', 'parse')),
    name text not null,
    instance text,
    -- Null behind a pooler, where only its lease tells that it lives.
    backend integer,
    started_at timestamptz not null default now(),
    lease interval not null,
    expires_at timestamptz not null,
    claimed_hosts integer[] not null default '{}',
    claimed_urls bigint[] not null default '{}',
    -- The one claimed URL with two strikes or more that the worker may request.
    suspect_url bigint,
    claimed_jobs bigint[] not null default '{}'
) with (fillfactor = 20, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 500);
alter table amp_worker alter claimed_hosts set storage external, alter claimed_urls set storage external;

-- Every host that a URL names, in scope or not. Its row lock guards all of its URLs and its queue.
create table amp_host (
    id integer generated always as identity primary key,
    name text not null unique,
    domain text not null,
    -- Its own name if the user named it, else that of the host whose seed redirected here.
    seed_name text,
    -- The instance that seeded it, and the only one that may lease it.
    seeded_by text,
    instance text,
    -- May resolve to a private address.
    trusted boolean not null default false,
    scope text not null constraint host_has_a_scope check (scope in ('none', 'folders', 'whole')),
    paused boolean not null default false,
    -- Only a worker with a browser may lease it.
    needs_browser boolean not null default false,
    queued bigint not null default 0,
    fetched bigint not null default 0,
    failed bigint not null default 0,
    pages bigint not null default 0,
    assets bigint not null default 0,
    worker_id integer,
    -- No later than the time its next URL is due; null when it has none.
    work_at timestamptz,
    -- The politeness clock.
    next_fetch_at timestamptz not null default now(),
    -- No queue entry sorts before this {rank, score, url_id}, so a claim skips the dead ones.
    head bigint[],
    crawl_delay double precision not null default 0,
    backoff double precision not null default 0,
    trouble double precision not null default 0,
    gave_up_at timestamptz,
    gave_up_reason text,
    gave_up_detail text
) with (fillfactor = 50, autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 500);
create index amp_host_domain on amp_host (domain, seed_name);
create index amp_host_leased on amp_host (worker_id) where worker_id is not null;
create index amp_host_due on amp_host (greatest(work_at, next_fetch_at))
    where work_at is not null and worker_id is null and not paused;
create index amp_host_browser on amp_host (id) where needs_browser and work_at is not null and not paused;

-- What the order and the URL policy keep for a host. Only the holder of its lease writes it.
create table amp_state (
    host_id integer primary key,
    state json not null
);

-- Text from enqueue(), until a worker admits it as a seed. A row with a problem stays.
create table amp_inbox (
    id bigint generated always as identity primary key,
    added_at timestamptz not null default now(),
    url text not null,
    options jsonb not null,
    problem text
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);
create index amp_inbox_waiting on amp_inbox (id) where problem is null;

-- The folders of a host's seeds, for match_path.
create table amp_folder (
    host_id integer not null,
    path text not null,
    primary key (host_id, path)
);

-- With neither body nor reason, the file is still being tried.
create table amp_robots (
    host_id integer not null,
    scheme text not null,
    fetched_at timestamptz not null default now(),
    failures integer not null,
    body text,
    reason text,
    detail text,
    primary key (host_id, scheme)
);

create table amp_cookie (
    domain text not null,
    key text not null,
    -- A line of a Netscape cookie file.
    line text not null,
    primary key (domain, key)
);

create sequence amp_url_id;

-- Half of each heap page is left free, so that storing a fetch's outcome touches no index.
create table amp_url (
    id bigint not null,
    host_id integer not null,
    depth integer not null,
    priority integer not null default 0,
    attempts integer not null default 0,
    -- Fetches that came to an end, however many attempts each took.
    rounds integer not null default 0,
    -- Failed attempts since it was last queued afresh, and claims lost with their worker.
    tries smallint not null default 0,
    strikes smallint not null default 0,
    -- Redirects, or sitemap indexes, in a row that led here.
    hops smallint not null default 0,
    -- How many pages in a row on the way here were alike, and the last one's mark: see policy/traps.py.
    streak smallint not null default 0,
    found_on_id bigint,
    found_on_host integer,
    -- The attempt whose body is the current page.
    version integer,
    fetched_at timestamptz,
    due_at timestamptz,
    deadline timestamptz,
    score bigint,
    mark bigint,
    redirect_id bigint,
    redirect_host integer,
    status smallint,
    -- A seed, or where a seed's redirects led.
    seed boolean not null default false,
    -- The user gave no scheme, and https is our guess.
    guessed boolean not null default false,
    in_sitemap boolean not null default false,
    -- To be fetched next on its host.
    urgent boolean not null default false,
    -- A page needs it to display. If nothing else admits it, its role is 'asset'.
    needed boolean not null default false,
    -- To be fetched as it is, since the URL that stood in for it did not work.
    insist boolean not null default false,
    role text not null,
    state text not null,
    reason text,
    detail text,
    url text not null,
    parser text,
    meta jsonb,
    primary key (host_id, id),
    -- A hash index, because a URL can outgrow a B-tree entry.
    constraint url_is_unique exclude using hash (url with =),
    constraint url_has_a_role check (role = any ('{page,sitemap,probe,asset}')),
    constraint url_explains_its_state check (
        state = any (case when reason is null then '{queued,fetched}'::text[] else '{fetched,failed,skipped}' end))
) with (fillfactor = 50);
create index amp_url_reason on amp_url (reason, host_id) where reason is not null;
create index amp_url_redirect on amp_url (redirect_id) where redirect_id is not null;

-- URLs that are due, best first. An entry whose URL has moved on is dropped when it is reached.
create table amp_queue (
    url_id bigint not null,
    score bigint not null,
    host_id integer not null,
    -- The priority, negated, so that the whole key ascends.
    rank integer not null,
    primary key (host_id, rank, score, url_id)
) with (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 10000, vacuum_truncate = false);

-- URLs that are due later.
create table amp_timer (
    url_id bigint not null,
    due_at timestamptz not null,
    host_id integer not null,
    primary key (host_id, due_at, url_id)
) with (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);

-- When each fetched URL is next queued, while revisit_after is set.
create table amp_revisit (
    url_id bigint not null,
    due_at timestamptz,
    host_id integer not null,
    -- The share of revisit_after that it waits.
    factor real not null default 1,
    lastmod text,
    primary key (host_id, url_id)
);
create index amp_revisit_due on amp_revisit (due_at) where due_at is not null;

-- Every attempt. One whose `version` is its own number brought a new body.
create table amp_fetch (
    url_id bigint not null,
    fetched_at timestamptz not null,
    host_id integer not null,
    attempt integer not null,
    duration_ms integer not null,
    size integer,
    -- Its URL's version afterwards, and whether it had one only before.
    version integer,
    status smallint,
    gone boolean not null default false,
    -- Null if `render` was never.
    rendered boolean,
    content_hash bytea,
    content_type text,
    reason text,
    detail text,
    -- The status line and header fields as they came, read as Latin-1.
    head text,
    primary key (host_id, url_id, attempt)
);

-- The zstd format reserves the ids below this.
create sequence amp_dictionary_id as integer start 32768;

create table amp_dictionary (
    -- Also the dictionary id in the frames that use it.
    id integer primary key,
    host_id integer not null,
    -- If `compact` trained it: how many bodies the host had then. Downloaders use only the others.
    compacted_bodies bigint,
    data bytea not null
);
create index amp_dictionary_host on amp_dictionary (host_id, id);

create table amp_body (
    size integer not null,
    dictionary_id integer,
    compact boolean not null default false,
    -- SHA-256 of the decoded bytes.
    hash bytea primary key,
    -- One standard zstd frame, or a reference to one in a pack: see store/packs.py.
    frame bytea not null
) with (toast_tuple_target = 8160);
alter table amp_body alter frame set storage external;
create index amp_body_pack on amp_body (substring(frame from 9 for 8))
    where octet_length(frame) = 24 and substring(frame for 4) = '\x5a2a4d18';

-- One writer's packs in a body_store. While it is open, a pack that nothing names may yet be named.
create table amp_shelf (
    id integer generated always as identity primary key,
    store text not null,
    name text not null default gen_random_uuid(),
    worker_id integer,
    open_until timestamptz
);

-- The parse queue. A row is a batch of fetches, which keeps dead rows few.
create table amp_job (
    id bigint generated always as identity primary key,
    worker_id integer,
    strikes integer not null default 0,
    bytes bigint not null,
    host_ids integer[] not null,
    url_ids bigint[] not null,
    attempts integer[] not null
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);

-- What the parser read in one version of a page.
create table amp_document (
    url_id bigint not null,
    host_id integer not null,
    attempt integer not null,
    -- Of its title, text and items.
    digest bigint,
    noindex boolean not null,
    -- The same bytes would be parsed again: the parser did not get through them, or has since been told more.
    stale boolean not null,
    change text constraint document_change_is_named check (change in ('new', 'changed')),
    title text,
    description text,
    lang text,
    canonical text,
    text text,
    primary key (host_id, url_id, attempt)
);

do $$ begin
    alter table amp_document alter text set compression lz4;
exception when feature_not_supported then
    null;  -- This server was built without lz4, and uses its slower default.
end $$;

-- The links of current pages, up to 64 to a row. The GIN index answers "what links here" for a
-- fraction of the cost of a row per link; short rows keep its recheck cheap and out of TOAST.
create table amp_link (
    url_id bigint not null,
    host_id integer not null,
    part integer not null,
    target_ids bigint[] not null,
    target_hosts integer[] not null,
    -- The first letter of each link's kind, in upper case if it is nofollow.
    kinds text not null,
    -- A line for each link.
    anchors text not null,
    primary key (host_id, url_id, part)
) with (toast_tuple_target = 8160);
create index amp_link_target on amp_link using gin (target_ids) with (gin_pending_list_limit = 512);

-- Records extracted from one version of a page.
create table amp_item (
    url_id bigint not null,
    host_id integer not null,
    attempt integer not null,
    position integer not null,
    extractor text not null,
    data jsonb not null,
    primary key (host_id, url_id, attempt, extractor, position)
);

-- The order in which changes were committed. A row is a batch.
create table amp_feed (
    id bigint generated always as identity primary key,
    host_ids integer[] not null,
    url_ids bigint[] not null,
    attempts integer[] not null
);

-- The evidence on a host's query parameters: pairs of pages whose URLs differ in that one alone.
create table amp_parameter (
    host_id integer not null,
    same integer not null,
    different integer not null,
    name text not null,
    -- A few of its values in the pairs that were the same.
    samples text[] not null,
    example text[] not null,
    ignored boolean generated always as (different = 0 and same >= 8 and cardinality(samples) >= 4) stored,
    primary key (host_id, name)
);
create index amp_parameter_ignored on amp_parameter (host_id) where ignored;

-- The first page seen for a URL less one of its parameters.
create table amp_variant (
    url_id bigint not null,
    digest bigint not null,
    seen_at timestamptz not null default now(),
    host_id integer not null,
    rest uuid not null,
    name text not null,
    primary key (host_id, name, rest)
);

-- What `rank` last worked out.
create table amp_rank (
    url_id bigint not null,
    rank double precision not null,
    host_id integer not null,
    click_depth integer,
    paydirt_distance integer,
    primary key (host_id, url_id)
);

-- The full-text index of current pages. Only a search fills it.
create table amp_search (
    url_id bigint not null,
    digest bigint,
    host_id integer not null,
    language text not null,
    words tsvector not null,
    primary key (host_id, url_id)
);
create index amp_search_words on amp_search using gin (words);

create table amp_language_used (language text primary key);

-- How the crawl stood when amp_search last caught up with it.
create table amp_index_state as select null::text as indexed_as;
