# Add to .pre-commit-config.yaml. opsel must be on the PATH.
repos:
  - repo: local
    hooks:
      - id: opsel-check
        name: The models run on the shipped build
        language: system
        entry: opsel check models --against release
        pass_filenames: false
        files: ^(models|release)/
