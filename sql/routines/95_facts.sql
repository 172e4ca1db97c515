-- The product `facts`: what an audit needs to know of each HTML page.

drop type if exists amp_new_fact, amp_new_references cascade;
create type amp_new_fact as (
    host_id integer, url_id bigint,
    ids text,                        -- a line for each; null if the page has no facts, as a PDF has none
    h1_count integer, needs_no_h1 boolean, is_shell boolean, is_stub boolean, not_found text, upgrades_requests boolean
);
create type amp_new_references as (
    host_id integer, url_id bigint, kind text, targets text, places text, fragments text, "values" text, flaws text
);

create or replace function amp_forget_facts(host_ids integer[], url_ids bigint[]) returns void language plpgsql as $$
begin
    delete from amp_fact f using unnest(host_ids, url_ids) k (host_id, id) where f.host_id = k.host_id and f.url_id = k.id;
    delete from amp_reference r using unnest(host_ids, url_ids) k (host_id, id) where r.host_id = k.host_id and r.url_id = k.id;
end $$;

create or replace function amp_store_facts(facts amp_new_fact[], refs amp_new_references[]) returns void
language plpgsql as $$
begin
    perform amp_forget_facts(array_agg(host_id), array_agg(url_id)) from unnest(facts);
    insert into amp_fact (host_id, url_id, ids, h1_count, needs_no_h1, is_shell, is_stub, not_found, upgrades_requests)
    select host_id, url_id, string_to_array(ids, E'\n'), h1_count, needs_no_h1, is_shell, is_stub, not_found, upgrades_requests
    from unnest(facts) where ids is not null;
    insert into amp_reference (host_id, url_id, kind, targets, places, fragments, "values", flaws)
    select host_id, url_id, kind, targets, places, fragments, "values", flaws from unnest(refs);
end $$;

create or replace view amp_page_facts as
select u.url, f.h1_count, f.ids, f.is_shell, f.is_stub, f.not_found
from amp_fact f join amp_url u on u.host_id = f.host_id and u.id = f.url_id and u.version is not null;

create or replace view page_facts as select url, h1_count, ids, is_shell, is_stub, not_found from amp_page_facts;

comment on view page_facts is 'Every current HTML page, with what an audit has read in it.';
comment on column page_facts.url is 'The page.';
comment on column page_facts.h1_count is 'How many h1 headings it shows.';
comment on column page_facts.ids is 'What a fragment may name: its ids, and the names of its a elements.';
comment on column page_facts.is_shell is 'Whether it is empty until its scripts fill it.';
comment on column page_facts.is_stub is 'Whether it only sends its reader on, by a refresh.';
comment on column page_facts.not_found is 'The title or heading in which it says that there is no such page.';

create or replace view amp_references as
select r.host_id, r.url_id, r.kind, e.target, e.fragment, e.value, e.place, e.flaw
from amp_reference r,
     rows from (string_to_table(r.targets, E'\n', ''), string_to_table(r.fragments, E'\n', ''),
                string_to_table(r."values", E'\n', ''), string_to_table(r.places, E'\n', ''),
                string_to_table(r.flaws, E'\n', '')) e (target, fragment, value, place, flaw);

create or replace view page_references as
select u.url, r.kind, r.target as target_url, r.fragment, r.value, r.place, r.flaw
from amp_references r join amp_url u on u.host_id = r.host_id and u.id = r.url_id and u.version is not null;

comment on view page_references is 'Every distinct thing that a current HTML page points at, as an audit has read it.';
comment on column page_references.url is 'The page.';
comment on column page_references.kind is 'link, frame, stylesheet, asset, form, canonical or alternate; or malformed, no_alt or bad_jsonld.';
comment on column page_references.target_url is 'Where it points, without the fragment.';
comment on column page_references.fragment is 'What follows the # in a link.';
comment on column page_references.value is 'For a link, the id that its target must have; for an alternate, its hreflang.';
comment on column page_references.place is 'The first element that has it, by its text or its tag.';
comment on column page_references.flaw is 'What is wrong with it as it is written.';
