-- Titles that several pages share.
select title, count(*) as pages, (array_agg(url order by url))[:5] as such_as
from pages where title <> '' and url = canonical_url group by title having count(*) > 1 order by pages desc, title;
