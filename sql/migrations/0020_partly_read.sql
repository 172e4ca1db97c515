alter table amp_document add is_partly_read boolean not null default false;
comment on column amp_document.is_partly_read is 'An extractor passed over markup that it could not read, so records may be missing.';
