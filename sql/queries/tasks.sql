-- name: start_task
select amp_start_task($kind, $host_ids, $arguments);

-- name: step_task
select amp_step_task($task, true);

-- name: open_tasks
select array(select id from amp_task where phase <> 'finished' and kind = any ($kinds) order by id);

-- name: handovers
select amp_handovers();
