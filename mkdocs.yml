site_name: paretune
site_description: Hyperparameter tuning for several objectives at once
# The built pages also open straight from the disk.
use_directory_urls: false
exclude_docs: hooks/

hooks:
  - docs/hooks/outside.py
  - docs/hooks/reference.py
watch: [CHANGELOG.md, examples, python/paretune]

# With --strict, each of these fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  # The reader's own fonts, so that a page fetches nothing from another host.
  font: false
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
  features: [content.code.copy, navigation.footer, search.highlight]

extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # The same anchors as a code host gives the Markdown.
      slugify: !!python/object/apply:pymdownx.slugs.slugify
        kwds: { case: lower }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false
            # It reads the `#:` comments of attributes.
            extensions: [griffe_sphinx]
            filters: ["!^_"]
            line_length: 90
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            show_symbol_type_toc: true
            docstring_section_style: list

# The hooks add the examples to "Start", and the generated pages to "Reference".
nav:
  - Overview: README.md
  - Start:
      - Installing: install.md
      - Tutorial: tutorial.md
      - Concepts: concepts.md
      - Moving from Optuna: optuna.md
  - Set up a search:
      - Running a study: studies.md
      - Search spaces: spaces.md
      - Presets: presets.md
      - Learning from earlier studies: earlier-studies.md
      - Samplers:
          - Choosing a sampler: samplers/README.md
          - GP: samplers/gp.md
          - Population samplers: samplers/populations.md
          - Random, Grid, Expanding, Scalarized: samplers/simple.md
          - PPE: samplers/ppe.md
          - HORD: samplers/hord.md
          - OPAL: samplers/opal.md
  - Tune your model:
      - Training frameworks: frameworks/README.md
      - Lightning: frameworks/lightning.md
      - Hugging Face Trainer: frameworks/transformers.md
      - LightGBM and XGBoost: frameworks/boosting.md
      - scikit-learn: scikit-learn.md
      - Any program: programs.md
  - Spend less on training:
      - Stopping early: stopping.md
      - Checkpoints and budgets: resuming.md
      - The step-size controller: controller.md
  - Run long or wide:
      - Saving and resuming: storage.md
      - Parallel runs: parallel.md
      - Slurm: slurm.md
      - Watching a study: dashboard.md
      - Correcting a study: editing.md
  - Use the results:
      - Picking a trial: picking.md
      - Reports and figures: report.md
      - Tables of results: tables.md
      - MLflow: mlflow.md
      - The command line: cli.md
      - Comparing samplers: benchmarks.md
  - Work on plain arrays:
      - Minimising a function: arrays.md
      - Pareto ranks: kernels/pareto.md
      - Hypervolume: kernels/hypervolume.md
      - Archives: kernels/archive.md
      - IGD and epsilon: kernels/indicators.md
      - RBF interpolation: kernels/rbf.md
      - CMA-ES: kernels/cma.md
      - Kernel speed: kernels/speed.md
  - Reference:
      - All names: reference.md
  - The project:
      - Performance: performance.md
      - Architecture: architecture.md
      - The storage format: format.md
      - Changelog: changelog.md
