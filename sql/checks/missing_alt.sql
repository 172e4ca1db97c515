-- severity: warning
-- why: A reader who cannot see the image hears only its file name.
-- mend: Describe it in alt, or write alt="" if it is decoration.
select url, target as target_url, place, flaw as cause from audit_reference where kind = 'no_alt'
