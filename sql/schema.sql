-- The tables as they are after every migration. This file is for reading and is never run: tests/reference.py writes
-- it from a real database. To change a table, add a file to migrations/. The views and functions are in routines/.

create table amp_version (
    migration integer,
    routines text,
    -- Orders builds that have the same migrations: see sql/revision.txt.
    revision integer not null default 0
);

create table amp_crawl (
    one boolean not null default true,
    -- Moves whenever what workers keep in memory may be out of date.
    epoch integer not null default 0,
    -- {section: {setting: value}}, where the section is '' or a host's name.
    rules jsonb not null default '{}'::jsonb,
    -- {section: {setting: where it was set}}. A login is listed here and has no value in `rules`.
    origins jsonb not null default '{}'::jsonb,
    -- What the rules come to. 'steered' means that a downloader gives each URL its score.
    ordering text not null default 'breadth'::text,
    revisiting boolean not null default false,
    paused boolean not null default false,
    seeded_at timestamptz,
    seeding_until timestamptz,
    primary key (one),
    constraint crawl_has_an_order check (ordering = any (array['breadth'::text, 'depth'::text, 'steered'::text])),
    constraint crawl_is_one_row check (one)
);

-- Counters that `status` sums. Each connection adds to a row of its own, so none waits for another.
create table amp_tally (
    backend integer not null,
    queued bigint not null default 0,
    fetched bigint not null default 0,
    failed bigint not null default 0,
    skipped bigint not null default 0,
    pages bigint not null default 0,
    unparsed bigint not null default 0,
    body_bytes bigint not null default 0,
    stored_bytes bigint not null default 0,
    -- Of `pages`, those that page_limit does not count.
    assets bigint not null default 0,
    primary key (backend)
) with (fillfactor = 20);

-- A row lasts as long as one connection of one worker. Its id is the fence on every write.
create table amp_worker (
    id integer not null generated always as identity,
    stage text not null,
    name text not null,
    instance text,
    -- Null behind a pooler, where only its lease tells that it lives.
    backend integer,
    started_at timestamptz not null default now(),
    lease interval not null,
    expires_at timestamptz not null,
    claimed_hosts integer[] not null default '{}'::integer[],
    claimed_urls bigint[] not null default '{}'::bigint[],
    -- The one claimed URL with two strikes or more that the worker may request.
    suspect_url bigint,
    claimed_jobs bigint[] not null default '{}'::bigint[],
    -- Set if it was silent while the crawl was upgraded. If it wakes, it may write nothing.
    superseded_at timestamptz,
    primary key (id),
    constraint worker_has_a_stage check (stage = any (array['download'::text, 'drive'::text, 'parse'::text, 'index'::text]))
) with (fillfactor = 20, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 500);
alter table amp_worker alter claimed_hosts set storage external;
alter table amp_worker alter claimed_urls set storage external;

-- Every host that a URL names, in scope or not. Its row lock guards all of its URLs and its queue.
create table amp_host (
    id integer not null generated always as identity,
    name text not null,
    domain text not null,
    -- Its own name if the user named it, else that of the host whose seed redirected here.
    seed_name text,
    -- The instance that seeded it, and the only one that may lease it.
    seeded_by text,
    instance text,
    -- May resolve to a private address.
    trusted boolean not null default false,
    scope text not null,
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
    gave_up_detail text,
    -- The user spelt its seed with http://, so a login may travel to it unencrypted.
    seeded_over_http boolean not null default false,
    -- The worker that must give this host back, because what it remembers of it is out of date.
    revoked_from integer,
    -- It was paused by name, and not only with the whole crawl.
    has_own_pause boolean not null default false,
    -- The address whose address_rate last held the host back.
    waits_for_address text,
    -- A page of it has been queued again, so its first crawl is over, and records that appear are news.
    revisited boolean not null default false,
    primary key (id),
    constraint amp_host_name_key unique (name),
    constraint host_has_a_scope check (scope = any (array['none'::text, 'folders'::text, 'whole'::text]))
) with (fillfactor = 50, autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 500);
create index amp_host_browser on amp_host (id) where needs_browser and work_at is not null and not paused;
create index amp_host_domain on amp_host (domain, seed_name);
create index amp_host_due on amp_host (greatest(work_at, next_fetch_at)) where work_at is not null and worker_id is null and not paused;
create index amp_host_leased on amp_host (worker_id) where worker_id is not null;
create index amp_host_revoked on amp_host (revoked_from) where revoked_from is not null;
create index amp_host_troubled on amp_host (id) where scope <> 'none'::text and (trouble >= 1::double precision or gave_up_at is not null);

-- What the order and the URL policy keep for a host. Only the holder of its lease writes it.
create table amp_state (
    host_id integer not null,
    state json not null,
    primary key (host_id)
);

-- Text from enqueue(), until a worker admits it as a seed. A row with a problem stays.
create table amp_inbox (
    id bigint not null generated always as identity,
    added_at timestamptz not null default now(),
    url text not null,
    options jsonb not null,
    problem text,
    primary key (id)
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

create sequence amp_url_id as bigint start 1;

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
    -- A link to it signs out or destroys, by its text or markup.
    is_action boolean not null default false,
    -- For a URL that ends in #post-HASH: the media type of what is sent, a line break, and the body.
    post text,
    -- When a downloader last failed or skipped it with no request, which amp_fetch does not record.
    refused_at timestamptz,
    primary key (host_id, id),
    constraint url_explains_its_state check (state = any ( case when reason is null then '{queued,fetched}'::text[] else '{fetched,failed,skipped}'::text[] end)),
    constraint url_has_a_role check (role = any ('{page,sitemap,probe,asset}'::text[])),
    -- A hash index, because a URL can outgrow a B-tree entry.
    constraint url_is_unique exclude using hash (url with =)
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
    id integer not null,
    host_id integer not null,
    -- If `compact` trained it: how many bodies the host had then. Downloaders use only the others.
    compacted_bodies bigint,
    data bytea not null,
    primary key (id)
);
create index amp_dictionary_host on amp_dictionary (host_id, id);

create table amp_body (
    size integer not null,
    dictionary_id integer,
    compact boolean not null default false,
    -- SHA-256 of the decoded bytes.
    hash bytea not null,
    -- One standard zstd frame, or a reference to one in a pack: see store/packs.py.
    frame bytea not null,
    primary key (hash)
) with (toast_tuple_target = 8160);
alter table amp_body alter frame set storage external;
create index amp_body_pack on amp_body (substring(frame from 9 for 8)) where octet_length(frame) = 24 and substring(frame from 1 for 4) = '\x5a2a4d18'::bytea;

-- One writer's packs in a body_store. While it is open, a pack that nothing names may yet be named.
create table amp_shelf (
    id integer not null generated always as identity,
    store text not null,
    name text not null default gen_random_uuid(),
    worker_id integer,
    open_until timestamptz,
    primary key (id)
);

-- The parse queue. A row is a batch of fetches, which keeps dead rows few.
create table amp_job (
    id bigint not null generated always as identity,
    worker_id integer,
    strikes integer not null default 0,
    bytes bigint not null,
    host_ids integer[] not null,
    url_ids bigint[] not null,
    attempts integer[] not null,
    primary key (id)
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
    change text,
    title text,
    description text,
    lang text,
    canonical text,
    text text,
    -- The version of the reader that made it; null for one from format 1, or of a type that has no reader.
    reader text,
    -- A digest of the extractors, the parser and ignore_changes that read it; null if there were none.
    recipe bigint,
    -- As digest, less what ignore_changes matches; null if that is not set.
    watched_digest bigint,
    -- An error ended its reading, so it may have more records than were found.
    is_cut boolean not null default false,
    -- An extractor passed over markup that it could not read, so records may be missing.
    is_partly_read boolean not null default false,
    primary key (host_id, url_id, attempt),
    constraint document_change_is_named check (change = any (array['new'::text, 'changed'::text]))
);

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
create index amp_link_target on amp_link using gin (target_ids) with (gin_pending_list_limit='512');

-- Records extracted from one version of a page.
create table amp_item (
    url_id bigint not null,
    host_id integer not null,
    attempt integer not null,
    position integer not null,
    extractor text not null,
    data jsonb not null,
    -- The values of a record that are null because they could not be read: [[field, text, problem], …].
    unread jsonb,
    primary key (host_id, url_id, attempt, extractor, "position")
);
-- For listing one extractor's records. Every row meets the first one's condition, which keeps the planner from taking it
-- for a look-up by page while the table is small.
create index amp_item_extractor on amp_item (extractor, host_id, url_id, attempt, "position") where extractor >= ''::text;
create index amp_item_unread on amp_item (extractor, host_id, url_id, attempt, "position") where unread is not null;

-- The order in which changes were committed. A row is a batch.
create table amp_feed (
    id bigint not null generated always as identity,
    host_ids integer[] not null,
    url_ids bigint[] not null,
    attempts integer[] not null,
    primary key (id)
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

create table amp_language_used (
    language text not null,
    primary key (language)
);

-- How the crawl stood when amp_search last caught up with it.
create table amp_index_state (
    indexed_as text
);

-- The functions, views, types and triggers that routines/ made. An upgrade replaces these and no others.
create table amp_routine (
    kind text not null,
    -- As DROP takes it.
    identity text not null,
    -- The name that a view has lost to the user's table, or the function to which this one forwards.
    stands_for text,
    constraint routine_has_a_kind check (kind = any (array['function'::text, 'view'::text, 'type'::text, 'trigger'::text]))
);

-- Steering and upkeep that is under way: see routines/88_tasks.sql.
create table amp_task (
    id bigint not null generated always as identity,
    kind text not null,
    arguments jsonb not null,
    -- The hosts that it walks, in order; null for all.
    host_ids integer[],
    phase text not null default 'new'::text,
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
    attended_at timestamptz,
    primary key (id),
    constraint task_has_a_kind check (kind = any (array['rules'::text, 'scope'::text, 'depth'::text, 'pause'::text, 'retry'::text, 'recrawl'::text, 'purge'::text, 'reparse'::text, 'prune'::text])),
    constraint task_has_a_phase check (phase = any (array['new'::text, 'hosts'::text, 'urls'::text, 'finished'::text]))
);
create index amp_task_finished on amp_task (started_at) where phase = 'finished'::text;
create index amp_task_open on amp_task (id) where phase <> 'finished'::text;

-- URLs that a task must visit besides those of its walk.
create table amp_task_url (
    task_id bigint not null,
    url_id bigint not null,
    host_id integer not null,
    primary key (task_id, host_id, url_id)
);

-- Bodies that may have lost their last fetch. Whoever stores one again takes it off this list.
create table amp_orphan (
    id bigint not null generated always as identity,
    hash bytea not null,
    primary key (id)
);
create index amp_orphan_hash on amp_orphan (hash);

-- A query parameter of one path.
create table amp_facet (
    host_id integer not null,
    -- Pairs of pages whose URLs differ only in where it stands. Under `name[]`, in the order of its values.
    same integer not null default 0,
    different integer not null default 0,
    path uuid not null,
    name text not null,
    -- The parameters of the pages on which a link adds it.
    beside text[] not null default '{}'::text[],
    primary key (host_id, path, name)
);

-- A path with those of its parameters that are no filters, such as a category.
create table amp_list (
    host_id integer not null,
    -- Of its pages with three filters or more, how many brought something new, and how many since have not.
    fruitful integer not null default 0,
    barren integer not null default 0,
    id uuid not null,
    filters text[] not null,
    -- Digests of the first few sets of links on its pages. If those hardly vary, it may be no list but content.
    items bigint[] not null default '{}'::bigint[],
    exhausted boolean generated always as (barren >= ( case when cardinality(items) >= 4 then 100 else 3000 end + 10 * fruitful)) stored,
    primary key (host_id, id)
);

-- A URL with two terms or more, on a path that has filters.
create table amp_combination (
    url_id bigint not null,
    -- Of its page and links, once it is parsed.
    digest bigint,
    host_id integer not null,
    filters integer not null,
    -- A page that brought something new links to it.
    promising boolean not null,
    path uuid not null,
    list uuid not null,
    -- The MD5 of its path and its sorted terms, which all its spellings share.
    selection uuid not null,
    terms text[] not null,
    primary key (host_id, url_id)
);
create index amp_combination_list on amp_combination (host_id, path, list);
create index amp_combination_selection on amp_combination (host_id, selection);

-- The MD5 of each link, term, word and passage that a host's lists have shown.
create table amp_find (
    host_id integer not null,
    find uuid not null,
    primary key (host_id, find)
);

-- How the requests a second that an IP address may get are divided among the downloaders that hold hosts there.
create table amp_address_share (
    address text not null,
    worker_id integer not null,
    -- The whole, as this worker's settings have it; what it could use; and the most that it may be using now.
    budget double precision not null,
    wanted double precision not null,
    granted double precision not null,
    primary key (address, worker_id)
) with (fillfactor = 50, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);
create index amp_address_share_short on amp_address_share (address) where granted < (0.999::double precision * wanted);

-- A host that keeps sitemaps for another, whose robots.txt named one there. Nothing else on it is in scope for that.
create table amp_sitemap_host (
    host_id integer not null,
    named_by integer not null,
    primary key (host_id, named_by)
);

-- Bodies that `verify` found damaged. The next fetch that brings one replaces it.
create table amp_damaged_body (
    hash bytea not null,
    primary key (hash)
);

-- The digests by which archives know imported bodies, so that a later import can resolve its revisits. An archive's
-- digest is of the bytes as they were sent, so it cannot be worked out from the decoded body.
create table amp_payload (
    url_id bigint not null,
    host_id integer not null,
    -- ALGORITHM:HEX
    digest text not null,
    content_hash bytea not null,
    primary key (digest)
);
create index amp_payload_body on amp_payload (content_hash);

-- The products that somebody has asked for. While there is none, the crawl does no work for the index.
create table amp_product (
    name text not null,
    -- The product from which it is made, if not from the pages themselves.
    made_from text,
    -- A digest of the code's version and of the settings on which it depends.
    recipe text not null,
    -- After a new recipe all pages are looked at again. This is how far that has got, and null once it is done.
    after_host integer,
    after_id bigint,
    walked bigint not null default 0,
    primary key (name)
);

-- What each result was made from, and by which recipe.
create table amp_derived (
    url_id bigint not null,
    source bigint,
    recipe bigint,
    host_id integer not null,
    product text not null,
    -- Why it could not be made.
    problem text,
    primary key (product, host_id, url_id)
);

-- Batches of pages whose results may be out of date, or that have gone.
create table amp_index_job (
    id bigint not null generated always as identity,
    -- When the pages changed. A command that catches up need not wait for later changes.
    since timestamptz not null default now(),
    worker_id integer,
    strikes integer not null default 0,
    removal boolean not null default false,
    product text not null,
    host_ids integer[] not null,
    url_ids bigint[] not null,
    primary key (id)
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);
create index amp_index_job_claimed on amp_index_job (worker_id) where worker_id is not null;
create index amp_index_job_waiting on amp_index_job (product, id) where worker_id is null;

-- A current page's main content.
create table amp_content (
    url_id bigint not null,
    published_at timestamptz,
    host_id integer not null,
    words integer not null,
    -- It names another page as canonical, so among equal ones it is the copy.
    is_copy boolean not null,
    -- Of the Markdown.
    digest uuid not null,
    -- The feed must still name it after it has been purged.
    url text not null,
    title text,
    author text,
    markdown text not null,
    primary key (host_id, url_id)
);
create index amp_content_digest on amp_content (digest, is_copy, url_id);

create table amp_passage (
    id bigint not null generated always as identity,
    url_id bigint not null,
    host_id integer not null,
    position integer not null,
    -- What follows the # in a link to its place.
    fragment text,
    headings text[] not null,
    text text not null,
    primary key (id)
);
create index amp_passage_page on amp_passage (host_id, url_id);

-- Changes of contents, in the order in which they were committed.
create table amp_content_change (
    cursor bigint not null generated always as identity,
    changed_at timestamptz not null default now(),
    change text not null,
    url text not null,
    primary key (cursor),
    constraint content_change_is_named check (change = any (array['new'::text, 'changed'::text, 'gone'::text]))
);

-- A page's terms, each a hash of a language and a stem, and how often it has each.
create table amp_page_terms (
    url_id bigint not null,
    host_id integer not null,
    length integer not null,
    is_copy boolean not null,
    -- Pages with the same one are duplicates.
    digest uuid not null,
    url text not null,
    language text not null,
    terms bigint[] not null,
    counts integer[] not null,
    primary key (host_id, url_id)
);
alter table amp_page_terms alter terms set storage external;
create index amp_page_terms_terms on amp_page_terms using gin (terms);

-- How many pages have each term.
create table amp_term (
    term bigint not null,
    pages integer not null,
    primary key (term)
) with (fillfactor = 70);

-- How many pages each language has, and their lengths together.
create table amp_term_totals (
    language text not null,
    pages bigint not null,
    length bigint not null,
    primary key (language)
);

-- A passage's embedding, of length 1. The column is a plain array, so a backup restores on any server.
create table amp_vector (
    url_id bigint not null,
    -- It stands for the model.
    recipe bigint not null,
    host_id integer not null,
    position integer not null,
    -- Of the text that the model read.
    digest uuid not null,
    vector real[] not null,
    primary key (host_id, url_id, "position")
) with (toast_tuple_target = 8160);
alter table amp_vector alter vector set storage external;

-- The product `facts`: what an audit needs to know of an HTML page. The view page_facts explains the columns.
create table amp_fact (
    url_id bigint not null,
    host_id integer not null,
    h1_count integer not null,
    needs_no_h1 boolean not null,
    is_shell boolean not null,
    is_stub boolean not null,
    upgrades_requests boolean not null,
    not_found text,
    ids text[] not null,
    primary key (host_id, url_id)
);

-- A page's references of one kind. Each text has a line for each reference: see the view page_references.
create table amp_reference (
    url_id bigint not null,
    host_id integer not null,
    kind text not null,
    targets text not null,
    places text not null,
    fragments text not null,
    values text not null,
    flaws text not null,
    primary key (host_id, url_id, kind)
);

create table amp_finding (
    -- The MD5 of its problem, URL and target.
    id uuid not null,
    first_seen_at timestamptz not null default now(),
    -- Null if a check of the user's named a URL that the crawl does not have.
    url_id bigint,
    host_id integer,
    -- The last audit left it standing.
    is_reported boolean not null default false,
    is_new boolean not null default true,
    -- One that is not found again is mended only if its page and its target could be looked at.
    state text not null,
    problem text not null,
    severity text not null,
    url text not null,
    target_url text,
    place text,
    cause text,
    primary key (id),
    constraint finding_has_a_severity check (severity = any (array['error'::text, 'warning'::text, 'notice'::text])),
    constraint finding_has_a_state check (state = any (array['open'::text, 'mended'::text, 'unjudged'::text]))
);
create index amp_finding_page on amp_finding (host_id, url_id);
-- Only the start of a URL is in a key, since a whole one can outgrow a B-tree entry.
create index amp_finding_problem on amp_finding (problem, "left"(target_url, 250) collate "C", "left"(url, 250) collate "C", id) where state = 'open'::text;

-- A host, as the checks last found it.
create table amp_audit (
    host_id integer not null,
    pages integer not null,
    -- How many more URLs are other spellings of those pages, with the same bytes.
    aliases integer not null,
    -- The last two audits. Checks that only bring the view up to date are none.
    audited_at timestamptz,
    previous_at timestamptz,
    -- What could not be looked at: [{kind, count, example}].
    gaps jsonb not null,
    primary key (host_id)
);

create table amp_audit_state (
    one boolean not null default true,
    -- Whether the last audit that made requests asked other hosts too.
    external boolean not null,
    -- How the crawl stood when the checks last ran.
    checked_as text not null,
    -- The checks that had more findings than are kept.
    cut text[] not null,
    -- A digest of each of the user's checks that ran last, so that one which is new or edited is known to be due.
    own_checks text[] not null,
    primary key (one),
    constraint audit_state_is_one_row check (one)
);

-- How each host's sign-in stands in this run. See routines/74_logins.sql.
create table amp_sign_in (
    host_id integer not null,
    -- A digest of login_url and login_user, by which hosts know that they share an account.
    account text not null,
    -- The worker that is signing in now.
    worker_id integer,
    -- How the last try ended, and for a refusal why.
    result text,
    detail text,
    primary key (host_id),
    constraint sign_in_has_a_result check (result = any (array['accepted'::text, 'unsure'::text, 'refused'::text]))
);

-- For a host with a login, a page that offered to sign out. It tells a later run whether that is signed in too.
create table amp_witness (
    host_id integer not null,
    url_id bigint not null,
    primary key (host_id)
);

-- The view items_NAME of each extractor, as db/item_views.py last made it.
create table amp_item_view (
    extractor text not null,
    name text not null,
    -- In the order in which the user wrote them, which the rules do not keep.
    fields text[] not null,
    query text not null,
    primary key (extractor)
);

-- A keyed record that joined or left a page, until it is known whether it only moved.
create table amp_sighting (
    url_id bigint not null,
    seen_at timestamptz not null,
    -- When it is next looked at.
    due_at timestamptz not null,
    recipe bigint,
    host_id integer not null,
    attempt integer not null,
    position integer not null,
    is_present boolean not null,
    extractor text not null,
    key text collate "C",
    -- As today's code reads it; null if that does not find it.
    data jsonb,
    -- As it was stored, if other code read that.
    stored_data jsonb
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);
create index amp_sighting_due on amp_sighting (due_at);
create index amp_sighting_url on amp_sighting (host_id, url_id);

create sequence amp_item_cursor as bigint start 1;

-- How records changed, in the order of commits.
create table amp_item_change (
    cursor bigint not null,
    url_id bigint not null,
    changed_at timestamptz not null,
    host_id integer not null,
    position integer not null,
    extractor text not null,
    key text collate "C",
    change text not null,
    field text,
    old jsonb,
    new jsonb,
    primary key (cursor),
    constraint item_change_is_named check (change = any (array['new'::text, 'changed'::text, 'gone'::text]))
);
create index amp_item_change_key on amp_item_change (host_id, md5(key), cursor) where key is not null;
create index amp_item_change_url on amp_item_change (host_id, url_id);

-- An [alert:NAME] section that a command has run. Where it sends is a secret, and is not stored.
create table amp_alert (
    name text not null,
    query text not null,
    -- Whether the rows that the query gives next are the past, to be remembered and not raised.
    skips_past boolean not null,
    -- Why the query failed, the last time that it ran.
    error text,
    primary key (name)
);

-- The last result of an alert's query: each distinct row, and how many times it was there.
create table amp_alert_match (
    name text not null,
    digest uuid not null,
    times integer not null,
    -- Whether a check beside a working crawl found it fewer times. It may only have been between fetch and parse.
    is_missed boolean not null,
    primary key (name, digest),
    constraint amp_alert_match_name_fkey foreign key (name) references amp_alert(name) on delete cascade
);

-- The outbox. `data` is json, which keeps the order of the query's columns.
create table amp_alert_row (
    id bigint not null generated always as identity,
    name text not null,
    data json not null,
    raised_at timestamptz not null default now(),
    -- The keys of the destinations that have it.
    delivered_to text[] not null default '{}'::text[],
    sent_at timestamptz,
    error text,
    primary key (id),
    constraint amp_alert_row_sent_has_no_error check (sent_at is null or error is null)
);
create index amp_alert_row_unsent on amp_alert_row (name, id) where sent_at is null;
