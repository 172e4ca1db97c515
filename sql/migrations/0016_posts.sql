-- For a URL that ends in #post-HASH: the media type of what is sent, a line break, and the body.
alter table amp_url add column post text;
