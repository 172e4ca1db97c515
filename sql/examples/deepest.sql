-- The pages furthest from a seed. After `rank`, the number of clicks is exact.
select url, coalesce(click_depth, depth) as clicks, title from pages where not is_asset
order by clicks desc, url limit 50;
