"""Statistics of stratified tables. Nothing here knows of items or files."""
