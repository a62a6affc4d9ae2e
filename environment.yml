# R and its peers, for the live cross-checks. `python run.py test` builds this.
name: pygmh
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - rpy2
  - r-base=4.5
  - r-coin
  - r-reticulate
  - r-survey
  - r-vcdextra
  # For R CMD check of r_scripts/pygmh.
  - r-generics
  - r-knitr
  - r-rmarkdown
  - r-testthat
  - r-withr
