-- severity: error
-- why: An image, style, script or frame is missing from the page.
-- mend: Restore the file, or correct its address.
select r.url, r.target as target_url, r.place,
       case when t.verdict = 'broken' then t.cause else 'the server answers with an HTML page' end as cause
from audit_reference r join audit_url t on t.url = r.target
where r.kind in ('asset', 'stylesheet', 'frame') and (
    t.verdict = 'broken'
    -- Some servers answer with their front page for any file that they lack.
    or t.verdict = 'ok' and t.url ~* '\.(css|m?js|png|jpe?g|gif|webp|avif|svg|woff2?)(\?|$)' and (
        select content_type = 'text/html' from amp_fetch
        where host_id = t.final_host and url_id = t.final_id and status <> 304 order by attempt desc limit 1) and r.kind <> 'frame')
