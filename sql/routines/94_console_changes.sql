-- The version of a page that the fetch at that time brought, if both it and one before it are kept to be compared.
create or replace function amp_comparable_version(host integer, id bigint, moment timestamptz) returns integer language sql stable
return (select max(f.attempt) from amp_fetch f
        where f.host_id = $1 and f.url_id = $2 and f.fetched_at = $3 and (f.gone or f.version = f.attempt and f.content_hash is not null)
          and exists (select from amp_fetch b where b.host_id = $1 and b.url_id = $2 and b.attempt < f.attempt
                                                and b.version = b.attempt and b.content_hash is not null));
