-- severity: warning
-- why: Each redirect costs the reader a round trip, and search engines give up on long chains.
-- mend: Link to the final address.
select r.url, concat_ws('#', r.target, r.fragment) as target_url, r.place, t.hops || ' redirects lead to ' || t.final_url as cause
from audit_reference r join audit_url t on t.url = r.target
where r.kind in ('link', 'frame', 'asset', 'stylesheet') and t.hops > 1 and t.verdict = 'ok'
