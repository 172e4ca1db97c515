-- The version of the reader that made it; null for one from format 1, or of a type that has no reader.
alter table amp_document add reader text;
