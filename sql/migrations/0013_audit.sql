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

create table amp_finding (
    -- The MD5 of its problem, URL and target.
    id uuid primary key,
    first_seen_at timestamptz not null default now(),
    -- Null if a check of the user's named a URL that the crawl does not have.
    url_id bigint,
    host_id integer,
    -- The last audit left it standing.
    is_reported boolean not null default false,
    is_new boolean not null default true,
    -- One that is not found again is mended only if its page and its target could be looked at.
    state text not null constraint finding_has_a_state check (state in ('open', 'mended', 'unjudged')),
    problem text not null,
    severity text not null constraint finding_has_a_severity check (severity in ('error', 'warning', 'notice')),
    url text not null,
    target_url text,
    place text,
    cause text
);
create index amp_finding_page on amp_finding (host_id, url_id);

-- A host, as the checks last found it.
create table amp_audit (
    host_id integer primary key,
    pages integer not null,
    -- The last two audits. Checks that only bring the view up to date are none.
    audited_at timestamptz,
    previous_at timestamptz,
    -- What could not be looked at: [{kind, count, example}].
    gaps jsonb not null
);

create table amp_audit_state (
    one boolean primary key default true constraint audit_state_is_one_row check (one),
    -- Whether the last audit that made requests asked other hosts too.
    external boolean not null,
    -- How the crawl stood when the checks last ran.
    checked_as text not null,
    -- The checks that had more findings than are kept.
    cut text[] not null
);
