-- severity: notice
-- why: The site turned the check away, so the link may or may not work.
-- mend: Open it in a browser.
select r.url, concat_ws('#', r.target, r.fragment) as target_url, r.place,
       case when t.reason = 'robots' then 'its site’s robots.txt disallows it' else t.cause end as cause
from audit_reference r join audit_url t on t.url = r.target
where r.kind in ('link', 'frame', 'asset', 'stylesheet') and t.verdict = 'unverified'
