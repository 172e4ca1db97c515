-- For listing one problem's findings, and one extractor's records, without reading the others'.
-- Only the start of a URL is in a key, since a whole one can outgrow a B-tree entry.
create index amp_finding_problem on amp_finding (problem, (left(target_url, 250) collate "C"), (left(url, 250) collate "C"), id)
where state = 'open';
-- Every row meets its condition. That keeps the planner from taking it for a look-up by page while the table is small.
create index amp_item_extractor on amp_item (extractor, host_id, url_id, attempt, position) where extractor >= '';
create index amp_item_unread on amp_item (extractor, host_id, url_id, attempt, position) where unread is not null;
