-- What an audit found, kept so that the next can tell what is new or mended: see routines/96_audit.sql.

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
-- Only the start of a URL is in a key, since a whole one can outgrow a B-tree entry.
create index amp_finding_problem on amp_finding (problem, (left(target_url, 250) collate "C"), (left(url, 250) collate "C"), id)
where state = 'open';

-- A host, as the checks last found it.
create table amp_audit (
    host_id integer primary key,
    pages integer not null,
    -- How many more URLs are other spellings of those pages, with the same bytes.
    aliases integer not null,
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
    cut text[] not null,
    -- A digest of each of the user's checks that ran last, so that one which is new or edited is known to be due.
    own_checks text[] not null
);
