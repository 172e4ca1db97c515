-- The index stage works things out from stored pages. Each kind of result is a *product*: see routines/83_index.sql.
alter table amp_worker drop constraint worker_has_a_stage,
    add constraint worker_has_a_stage check (stage in ('download', 'drive', 'parse', 'index'));

-- The products that somebody has asked for. While there is none, the crawl does no work for the index.
create table amp_product (
    name text primary key,
    -- The product from which it is made, if not from the pages themselves.
    made_from text,
    -- A digest of the code's version and of the settings on which it depends.
    recipe text not null,
    -- After a new recipe all pages are looked at again. This is how far that has got, and null once it is done.
    after_host integer,
    after_id bigint,
    walked bigint not null default 0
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
    id bigint generated always as identity primary key,
    -- When the pages changed. A command that catches up need not wait for later changes.
    since timestamptz not null default now(),
    worker_id integer,
    strikes integer not null default 0,
    removal boolean not null default false,
    product text not null,
    host_ids integer[] not null,
    url_ids bigint[] not null
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);
create index amp_index_job_waiting on amp_index_job (product, id) where worker_id is null;
create index amp_index_job_claimed on amp_index_job (worker_id) where worker_id is not null;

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
    id bigint generated always as identity primary key,
    url_id bigint not null,
    host_id integer not null,
    position integer not null,
    -- What follows the # in a link to its place.
    fragment text,
    headings text[] not null,
    text text not null
);
create index amp_passage_page on amp_passage (host_id, url_id);

do $$ begin
    alter table amp_content alter markdown set compression lz4;
    alter table amp_passage alter text set compression lz4;
exception when feature_not_supported then
    null;  -- This server was built without lz4, and uses its slower default.
end $$;

-- Changes of contents, in the order in which they were committed.
create table amp_content_change (
    cursor bigint generated always as identity primary key,
    changed_at timestamptz not null default now(),
    change text not null constraint content_change_is_named check (change in ('new', 'changed', 'gone')),
    url text not null
);
