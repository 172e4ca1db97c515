-- A crawl's tables grow a thousandfold between two runs of ANALYZE, so the hot routines do not
-- trust statistics: each statement is planned once, and only index probes in nested loops are
-- left to choose from. What they call inherits these settings. Behind a pooler a hand-over has no
-- search path of its own, so each brings that too.
do $$
declare
    routine text;
begin
    foreach routine in array '{amp_import_responses,amp_add_seeds,amp_admit_inbox,amp_exchange,amp_claim_jobs,amp_finish_jobs,'
                             'amp_send_heartbeat,amp_unregister_worker,amp_replace_frames,amp_move_bodies,amp_track_urls,'
                             'amp_claim_index_job,amp_finish_index_job,amp_apply_removal,amp_store_contents,'
                             'amp_store_terms,amp_forget_terms,amp_store_vectors,amp_forget_vectors,'
                             'amp_store_facts,amp_forget_facts,amp_add_probes,'
                             'amp_step_task,amp_drop_orphans,amp_requeue,amp_settle_items}'::text[] loop
        execute format($sql$
            alter function %I set plan_cache_mode = force_generic_plan set jit = off set work_mem = '64MB'
            set search_path = %I
            set enable_seqscan = off set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off
        $sql$, routine, current_schema());
    end loop;
end $$;

-- Users call these with any search path. The schema's name is written out, since Citus refuses to copy the setting.
do $$
declare
    routine text;
begin
    foreach routine in array array[
        'enqueue(text, integer, boolean, timestamptz, timestamptz, interval, boolean, integer, jsonb, text)',
        'search(text, integer, text, text)',
        'search_hits(text, integer, text, text)'
    ] loop
        execute format('alter function %s set search_path = %I', routine, current_schema());
    end loop;
end $$;
