-- URLs that a sitemap lists and no other page links to.
select url, status from urls u
where in_sitemap and not is_seed
  and not exists (select from links where target_url = u.url and source_url <> u.url)
  and url not in (select final_url from urls r
                  where redirect_to is not null and final_url is not null
                    and exists (select from links where target_url = r.url))
order by url;
