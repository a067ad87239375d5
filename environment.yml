name: skill-workbench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - pip
  # pyproject.toml lists the packages. They come through pip because conda-forge's litellm is too old.
  - pip:
      - --editable .
