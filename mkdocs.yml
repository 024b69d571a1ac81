site_name: Greenroom
site_description: An actor runtime for LLM agents that survives cancellation, timeouts and crashes.
site_dir: build/site
strict: true
exclude_docs: _site/
hooks:
  - docs/_site/hooks.py

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # Its fonts would come from another site.
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: teal
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: teal

extra_css: [style.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - tables
  - toc: { permalink: true, toc_depth: 2 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            # attrs writes the constructors, so their parameters are not in the source.
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }
            docstring_section_style: list
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            show_bases: false
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            filters: ["!^_"]

# The hooks add the examples and the API reference.
nav:
  - Start:
      - index.md
      - migrating.md
      - limits.md
  - Agents:
      - runs.md
      - tools.md
      - approvals.md
      - models.md
      - hooks.md
      - context.md
      - loop.md
      - signals.md
      - skills.md
      - memory.md
  - Your stack:
      - asyncio.md
      - server.md
      - serving.md
      - inspector.md
      - telemetry.md
      - cli.md
  - Acting safely:
      - contracts.md
      - effects.md
      - governance.md
      - workspace.md
      - files.md
      - web.md
      - mcp.md
  - Many agents:
      - teams.md
      - workflows.md
      - messages.md
      - batches.md
  - Staying up:
      - durability.md
      - storage.md
      - past.md
      - cluster.md
      - performance.md
  - Simulating:
      - simulation.md
      - what-if.md
  - Inside:
      - architecture.md
      - kernel.md
      - supervision.md
