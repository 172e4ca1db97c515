-- What decides whether a new version is a change: see routines/55_history.sql.

alter table amp_document
    -- A digest of the extractors, the parser and ignore_changes that read it; null if there were none.
    add column recipe bigint,
    -- As digest, less what ignore_changes matches; null if that is not set.
    add column watched_digest bigint;
