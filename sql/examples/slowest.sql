-- The pages that took longest to fetch.
select url, duration_ms, size from fetches where content_hash is not null and url in (select url from pages)
order by duration_ms desc limit 50;
