-- name: join
select amp_register_worker($1, $2, $3, $4, $5);

-- name: tend
select amp_send_heartbeat($1, $2);

-- name: leave
select amp_unregister_worker($1);

-- name: begin_seeding
select amp_mark_seeding(true, $1);

-- name: end_seeding
select amp_mark_seeding(false, $1), amp_notify_stage('download'), amp_notify_stage('parse');

-- name: seed
select amp_add_seeds($1, $2, $3, $4);

-- name: exchange
select amp_exchange($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19);

-- name: exchange_findings
-- Results, then what they say, then the claims, which may be among their links.
select amp_exchange($1, $2, '{}', '{}', '{}', '{}', '{}', '{}', '{}', '{}', '{}', $12, $13, $14, $15, $16, $17, $18, $19)
from (select amp_finish_jobs($1, null, $20, $21, $22, $23, $24, $25, $26, $27)
      from (select amp_exchange($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, '{}', $16, $17, 0, false)
            offset 0) stored
      offset 0) parsed;

-- name: claim_jobs
select * from amp_claim_jobs($1, $2, $3, $4);

-- name: finish_jobs
select amp_finish_jobs($1, $2, $3, $4, $5, $6, $7, $8, $9, $10);

-- name: inbox
select id, url, options from amp_inbox where problem is null order by id limit 5000;

-- name: admit_inbox
select amp_admit_inbox($1, $2, $3, $4, $5);

-- name: host_is_trusted
select exists (select from amp_host where name = $1 and trusted);
