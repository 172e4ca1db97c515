"""Everything that speaks to PostgreSQL. The statements themselves are in sql/."""
