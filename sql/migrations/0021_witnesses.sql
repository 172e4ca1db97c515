-- For a host with a login, a page that offered to sign out. It tells a later run whether that is signed in too.
create table amp_witness (
    host_id integer primary key,
    url_id bigint not null
);
