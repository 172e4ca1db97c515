-- What an upgrade needs to know: which build wrote the routines, and which objects they are.

-- Orders builds that have the same migrations: see sql/revision.txt.
alter table amp_version add column revision integer not null default 0;

-- Set if it was silent while the crawl was upgraded. If it wakes, it may write nothing.
alter table amp_worker add column superseded_at timestamptz;

-- The functions, views, types and triggers that routines/ made. An upgrade replaces these and no others.
create table amp_routine (
    kind text not null constraint routine_has_a_kind check (kind in ('function', 'view', 'type', 'trigger')),
    -- As DROP takes it.
    identity text not null,
    -- The name that a view has lost to the user's table, or the function to which this one forwards.
    stands_for text
);

-- Format 1 kept no such list. This is what it installed; a new or restored crawl has no routines yet.
insert into amp_routine (kind, identity)
select kind, unnest(identities) from amp_version, (values
    ('view', array[
        'amp_edges', 'amp_totals', 'broken_links', 'changes', 'duplicates', 'fetches', 'hosts', 'inbox', 'item_history',
        'items', 'links', 'pages', 'parameters', 'urls', 'workers']),
    ('type', array[
        'amp_cookie_change', 'amp_delta', 'amp_link_part', 'amp_new_body', 'amp_new_dictionary', 'amp_new_item',
        'amp_new_variant', 'amp_offer', 'amp_parsed', 'amp_receipt', 'amp_report', 'amp_result', 'amp_robots_file',
        'amp_site', 'amp_want']),
    ('trigger', array[
        'books_after_delete on amp_url', 'books_after_insert on amp_url', 'books_after_update on amp_url']),
    ('function', array[
        'amp_admit(integer[], amp_offer[])',
        'amp_admit_inbox(integer, amp_receipt[], amp_site[], amp_offer[], amp_offer[])',
        'amp_announce(integer[], bigint[], integer[])', 'amp_apply_options(integer[], bigint[], text[])',
        'amp_canonical(text, text)', 'amp_change_of(integer, bigint, integer, bigint)', 'amp_channel(text)',
        'amp_check_redirect(integer, bigint)', 'amp_claim(integer, amp_want[], bigint, integer[], bigint[])',
        'amp_claim_jobs(integer, bigint, integer, bigint)', 'amp_claim_of(amp_url, boolean, timestamp with time zone)',
        'amp_cookies(text)', 'amp_count(bigint, bigint, bigint, bigint, bigint, bigint, bigint, bigint, bigint)',
        'amp_deepen(integer[], bigint[])', 'amp_delay(jsonb, amp_host)', 'amp_destination(integer, bigint)',
        'amp_dismiss(integer, integer)', 'amp_drop_bodies(bytea[])', 'amp_drop_unnamed()',
        'amp_exchange(integer, integer, amp_new_body[], amp_result[], amp_site[], amp_offer[], bigint[], amp_report[], amp_robots_file[], amp_cookie_change[], amp_new_dictionary[], integer[], bigint[], bigint, amp_want[], bigint, integer, integer, boolean)',
        'amp_fall_back(integer, bigint)', 'amp_fence(integer)', 'amp_fetch_again(text)',
        'amp_finish_jobs(integer, integer, amp_parsed[], amp_site[], amp_offer[], amp_link_part[], integer[], bigint[], amp_new_item[], amp_new_variant[])',
        'amp_folder_of(text)', 'amp_follow_canonical(text, text)', 'amp_forget_history()', 'amp_forgive(integer[])',
        'amp_headers(text)', 'amp_host_at(integer)', 'amp_host_rule(jsonb, text, text, text)',
        'amp_host_scope(jsonb, text, text, text)',
        'amp_import(amp_new_body[], amp_site[], amp_offer[], amp_result[], boolean)', 'amp_in_folders(integer, text)',
        'amp_in_scope(text, integer, text, text)', 'amp_index(integer, bigint, integer)', 'amp_index_done(text)',
        'amp_index_mark()', 'amp_insist(integer, bigint)', 'amp_integer_at(bytea, integer)', 'amp_is_alive(amp_worker)',
        'amp_is_done(text, text, integer)', 'amp_is_reference(bytea)', 'amp_is_wanted(jsonb, text, integer, text, text)',
        'amp_join(text, text, text, double precision, boolean)', 'amp_keep_books()', 'amp_known(integer, bigint, integer)',
        'amp_language(text)', 'amp_latest_fetches(integer)', 'amp_lease(integer, integer, integer)', 'amp_leave(integer)',
        'amp_limits_depth()', 'amp_lock_hosts(amp_site[], integer[])', 'amp_locks()', 'amp_make_page(integer, bigint)',
        'amp_move_bodies(amp_new_body[], amp_new_body[])', 'amp_outlook()', 'amp_overturns(text, text)', 'amp_path(text)',
        'amp_pause(integer[], boolean)', 'amp_pin(integer[])', 'amp_plan_revisits(integer[], bigint[], double precision)',
        'amp_pop(amp_host, integer, text)', 'amp_purge(text[], integer[], text)', 'amp_rank_of(boolean, integer)',
        'amp_reap(integer)', 'amp_recrawl(integer[], timestamp with time zone)', 'amp_referrers(integer, bigint, integer)',
        'amp_repack(amp_new_body[])', 'amp_reparse(boolean)', 'amp_rescope(integer[])', 'amp_resemblance(text, text)',
        'amp_retry(integer[], text[], integer[])', 'amp_revisit_due()', 'amp_rule(jsonb, text, text, text)',
        'amp_score_of(text, bigint, integer)', 'amp_seconds(double precision)', 'amp_sections(text, text)',
        'amp_seed(amp_site[], amp_offer[], amp_offer[], text)', 'amp_seeding(boolean, boolean)',
        'amp_selection(text[], integer[], text)', 'amp_set_rules(integer, jsonb, jsonb, boolean, text[], text[])',
        'amp_skip_flush()', 'amp_some_links_to(integer, bigint, integer)', 'amp_store_bodies(amp_new_body[])',
        'amp_store_report(integer, amp_report, integer)', 'amp_store_results(amp_result[], integer[], bigint[], boolean)',
        'amp_stored_size(bytea)', 'amp_tend(integer, boolean)', 'amp_url_at(integer, bigint)',
        'amp_url_tid(integer, bigint)', 'amp_wake(text)', 'amp_weigh(amp_new_variant[])',
        'amp_whitelist(integer[], text[], integer)', 'changes_since(bigint, integer)',
        'enqueue(text, integer, boolean, timestamp with time zone, timestamp with time zone, interval, boolean, integer, jsonb, text)',
        'pages_at(timestamp with time zone)', 'search(text, integer)'])
) format_1 (kind, identities)
where routines <> '';
