alter table amp_url add refused_at timestamptz;
comment on column amp_url.refused_at is 'When a downloader last failed or skipped it with no request, which amp_fetch does not record.';
