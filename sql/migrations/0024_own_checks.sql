alter table amp_audit_state
    -- A digest of each of the user's checks that ran last, so that one which is new or edited is known to be due.
    add column own_checks text[] not null default '{}';
