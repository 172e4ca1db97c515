-- severity: error
-- why: Whoever follows the link gets an error.
-- mend: Correct the link or remove it, or redirect the old address.
select r.url, concat_ws('#', r.target, r.fragment) as target_url, r.place, t.cause
from audit_reference r join audit_url t on t.url = r.target
where r.kind = 'link' and t.verdict = 'broken'
