-- severity: error
-- why: The address was mistyped or never filled in, so it leads nowhere.
-- mend: Write the whole address, with its scheme.
select r.url, r.target as target_url, r.place, r.flaw as cause
from audit_reference r left join audit_url t on t.url = r.target
-- A site that has a page for any address does not make a typo right, but a file may be named like a host or a mailbox.
where r.kind = 'malformed' and not coalesce(t.verdict <> 'broken' and r.flaw ~ 'lacks (https://|mailto:)|^“[^{]*(null|undefined)”', false)
