-- Pages with no title.
select url, depth from pages
where content_type in ('text/html', 'application/xhtml+xml') and not is_asset and coalesce(title, '') = ''
order by depth, url;
