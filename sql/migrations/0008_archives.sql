-- Bodies that `verify` found damaged. The next fetch that brings one replaces it.
create table amp_damaged_body (
    hash bytea primary key
);

-- The digests by which archives know imported bodies, so that a later import can resolve its revisits. An archive's
-- digest is of the bytes as they were sent, so it cannot be worked out from the decoded body.
create table amp_payload (
    url_id bigint not null,
    host_id integer not null,
    -- ALGORITHM:HEX
    digest text primary key,
    content_hash bytea not null
);
create index amp_payload_body on amp_payload (content_hash);
