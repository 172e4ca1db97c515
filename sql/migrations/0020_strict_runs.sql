-- What `--strict` needs to judge a run: see routines/97_runs.sql.

-- When a downloader last failed or skipped it with no request, which amp_fetch does not record.
alter table amp_url add column refused_at timestamptz;
