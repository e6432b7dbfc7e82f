name: siteanalysis
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - pytorch-cpu  # without the gigabytes of CUDA
  - hnswlib  # built already, so no compiler is needed
  - pip
  - pip:
      - .[llm,notebook]
