-- name: begin_sign_in
select state, detail from amp_begin_sign_in($worker, $host_id, $account, $again);

-- name: end_sign_in
insert into amp_sign_in (host_id, account, result, detail) values ($host_id, $account, $result, $detail)
on conflict (host_id) do update
set (account, worker_id, result, detail) = (excluded.account, null, excluded.result, excluded.detail);

-- name: is_known_action
select exists (select from amp_url where url = $url and (is_action or reason = 'action'));

-- name: earlier_witness
select (select u.url from amp_witness w, amp_url_at(w.host_id, w.url_id) u where w.host_id = $host_id and u.version is not null);

-- name: keep_witness
insert into amp_witness (host_id, url_id) values ($host_id, $url_id) on conflict (host_id) do update set url_id = excluded.url_id;

-- name: forget_sign_ins
select amp_forget_sign_ins();

-- name: signed_out_hosts
select h.id, h.name as host, u.urls, case h.gave_up_reason when 'logged_out' then h.gave_up_detail else u.detail end as detail
from (select host_id, count(*) as urls, min(url || ': ' || detail) as detail from amp_url where reason = 'logged_out' group by 1) u
join amp_host h on h.id = u.host_id order by h.name;
