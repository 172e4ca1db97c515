-- severity: warning
-- why: Search engines drop structured data that is not JSON.
-- mend: Have a JSON library write the block.
select url, null as target_url, place, flaw as cause from audit_reference where kind = 'bad_jsonld'
