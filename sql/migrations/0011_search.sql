-- The product `terms`, from which a search ranks by BM25: see routines/92_terms.sql.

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
alter table amp_page_terms alter terms set storage external, alter terms set statistics 0, alter counts set statistics 0;
create index amp_page_terms_terms on amp_page_terms using gin (terms);

-- How many pages have each term.
create table amp_term (term bigint primary key, pages integer not null) with (fillfactor = 70);

-- How many pages each language has, and their lengths together.
create table amp_term_totals (language text primary key, pages bigint not null, length bigint not null);
