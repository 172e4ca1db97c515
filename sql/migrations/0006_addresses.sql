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
create index amp_address_share_short on amp_address_share (address) where granted < 0.999 * wanted;

-- The address whose address_rate last held the host back.
alter table amp_host add waits_for_address text;
