-- What is known of faceted lists: see routines/57_facets.sql. A `path` is the MD5 of a URL up to its query.

-- A query parameter of one path.
create table amp_facet (
    host_id integer not null,
    -- Pairs of pages whose URLs differ only in where it stands. Under `name[]`, in the order of its values.
    same integer not null default 0,
    different integer not null default 0,
    path uuid not null,
    name text not null,
    -- The parameters of the pages on which a link adds it.
    beside text[] not null default '{}',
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
    items bigint[] not null default '{}',
    exhausted boolean generated always as (
        barren >= case when cardinality(items) >= 4 then 100 else 3000 end + 10 * fruitful) stored,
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
create index amp_combination_selection on amp_combination (host_id, selection);
create index amp_combination_list on amp_combination (host_id, path, list);

-- The MD5 of each link, term, word and passage that a host's lists have shown.
create table amp_find (
    host_id integer not null,
    find uuid not null,
    primary key (host_id, find)
);
