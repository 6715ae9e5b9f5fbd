# Add to .gitlab-ci.yml. The merge request links to the report.
models:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_SUBMODULE_STRATEGY: normal
  before_script:
    - pip install ./third_party/opsel
  script:
    - opsel check models --against release --format markdown > opsel.md || true
    - opsel check models --against release
  artifacts:
    when: always
    expose_as: opsel
    paths: [opsel.md]
