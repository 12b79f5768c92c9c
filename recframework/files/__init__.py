"""Files in and out: what `recs_import` and `recs_export` do.

formats -> tables -> layout -> catalogue, history -> importing
bytes      rows      fields    items, events         the database
"""
