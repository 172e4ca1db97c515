"""The records that workers hand to the database, and get back from it.

A record that is sent has the fields of a composite type in sql/routines/, matched by name; its docstring names the
type, which explains the fields. A *place* is a position in a list that is sent along, counted from 1 as in SQL.
"""
