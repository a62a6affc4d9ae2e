site_name: pygmh
site_description: Generalized Mantel-Haenszel statistics and differential item functioning
theme:
  name: readthedocs
  highlightjs: false
hooks: [tools/command_reference.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options: {show_root_heading: true, show_root_full_path: false, show_source: false, heading_level: 3}
validation: {omitted_files: warn, unrecognized_links: warn, anchors: warn}
nav:
  - Home: index.md
  - DIF:
      - first-analysis.md
      - results.md
      - files.md
      - recipes.md
      - plans.md
  - Stratified tables:
      - tables.md
      - tutorial.md
      - other-software.md
  - Simulation:
      - simulation.md
      - studies.md
  - Evidence:
      - validation.md
      - record-format.md
      - r.md
  - Reference:
      - methods.md
      - api.md
      - commands.md
      - limits.md
      - performance.md
      - contributing.md
