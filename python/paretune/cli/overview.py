"""What `paretune --help` says."""

OVERVIEW = """\
Usage: paretune COMMAND [OPTIONS]

Tune any program for several objectives, and pick from the Pareto front.

Search:
  demo     Tune a small network on digits, for its error against its size.
  run      Tune any program, as a TOML file describes it.
  ask      Start a trial that is carried out elsewhere, and print its settings.
  tell     Record its result, or one of its steps.

Read a study, also while it runs:
  status     Show how far it has come, and what it has found.
  dashboard  Serve a live page of it, for a browser.
  export     Write its trials as CSV or JSON.

Read a study, or any table of results:
  front    Print the Pareto front.
  best     Print the best in one objective, or else the knee of the front.
  report   Write one HTML page that works offline.
  compare  Compare samplers on its rows, with no training.

Correct a study:
  discard        Make trials count nowhere.
  retry          Have failed or stopped trials run anew.
  note           Keep a remark on the study or on a trial.
  annotate       Add metrics to a finished trial, or correct some.
  add-setting    Search one more setting from now on.
  add-objective  Make a recorded metric an objective.
  copy           Save it as a new study, with its files.
  rename         Give it another name.
  delete         Remove it and its files for good.
  remove-files   Delete the files of the trials that are off the front.

Examples:
  paretune run tune.toml
  paretune best tune.db accuracy --at-most latency=10
  paretune front results.csv --maximize BLEU --minimize ms --format json

See paretune COMMAND --help for its options, and paretune --version."""
