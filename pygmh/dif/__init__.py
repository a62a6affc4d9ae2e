"""From responses to matching, tables, effect sizes and classes. No files, no printing."""
