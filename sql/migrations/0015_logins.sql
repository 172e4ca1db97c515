-- A link to it signs out or destroys, by its text or markup.
alter table amp_url add column is_action boolean not null default false;

-- How each host's sign-in stands in this run. See routines/74_logins.sql.
create table amp_sign_in (
    host_id integer primary key,
    -- A digest of login_url and login_user, by which hosts know that they share an account.
    account text not null,
    -- The worker that is signing in now.
    worker_id integer,
    -- How the last try ended, and for a refusal why.
    result text constraint sign_in_has_a_result check (result in ('accepted', 'unsure', 'refused')),
    detail text
);

-- For a host with a login, a page that offered to sign out. It tells a later run whether that is signed in too.
create table amp_witness (
    host_id integer primary key,
    url_id bigint not null
);
