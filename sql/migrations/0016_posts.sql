alter table amp_url
    -- For a URL that ends in #post-HASH: the media type of what is sent, a line break, and the body.
    add column post text;
