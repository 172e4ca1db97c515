-- severity: error
-- why: Browsers block what an https page loads or sends over http, or warn of it.
-- mend: Use the https address.
select r.url, r.target as target_url, r.place, 'an https page uses it over http' as cause
from audit_reference r left join audit_page p on p.id = r.source_id
where r.kind in ('asset', 'stylesheet', 'frame', 'form') and r.url like 'https:%' and r.target like 'http:%'
  and p.upgrades_requests is not true
