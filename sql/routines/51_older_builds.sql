-- What a worker of an older build meets after an upgrade. AM001 makes it connect again, and so see the new version.

create or replace function amp_refuse_worker() returns trigger language plpgsql as $$
begin
    raise 'a newer Ampelopsis has upgraded the crawl' using errcode = 'AM001';
end $$;

create or replace trigger refuse_superseded before update on amp_worker
for each row when (old.superseded_at is not null) execute function amp_refuse_worker();

-- Later builds check the version as they register. Workers of format 1 check it earlier, and then call this.
create or replace function amp_join(text, text, text, double precision, boolean) returns integer language plpgsql as $$
begin
    raise 'a newer Ampelopsis has upgraded the crawl' using errcode = 'AM001';
end $$;

-- A call that began before the upgrade, and waited for it, still runs the old amp_join.
create or replace trigger refuse_format_1 before insert on amp_worker
for each row when (starts_with(current_query(), 'select amp_join(')) execute function amp_refuse_worker();

-- And its `crawl` and `seed` call this before the first seed.
create or replace function amp_seeding(boolean, boolean) returns void language plpgsql as $$
begin
    raise 'a newer Ampelopsis has upgraded the crawl' using errcode = 'AM001';
end $$;
