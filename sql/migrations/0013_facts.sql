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
    "values" text not null,
    flaws text not null,
    primary key (host_id, url_id, kind)
);

do $$ begin
    alter table amp_fact alter ids set compression lz4;
    alter table amp_reference alter targets set compression lz4, alter places set compression lz4,
        alter fragments set compression lz4, alter "values" set compression lz4;
exception when feature_not_supported then
    null;  -- This server was built without lz4, and uses its slower default.
end $$;
