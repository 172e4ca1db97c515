-- The product `vectors`, from which a search ranks by meaning: see routines/92_vectors.sql.

-- A passage's embedding, of length 1. The column is a plain array, so a backup restores on any server.
create table amp_vector (
    url_id bigint not null,
    -- It stands for the model.
    recipe bigint not null,
    host_id integer not null,
    position integer not null,
    -- Of the text that the model read.
    digest uuid not null,
    vector real[] not null,
    primary key (host_id, url_id, position)
) with (toast_tuple_target = 8160);
alter table amp_vector alter vector set storage external, alter vector set statistics 0;
