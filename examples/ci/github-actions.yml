# Copy to .github/workflows/models.yml.
name: models
on: pull_request
permissions:
  contents: read
jobs:
  models:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: { lfs: true, submodules: true }
      - uses: actions/checkout@v4
        with: { lfs: true, ref: "${{ github.base_ref }}", path: base }
      - uses: actions/setup-python@v5
        with: { python-version: "3.12" }
      - run: pip install ./third_party/opsel
      - name: The models run on the shipped build
        run: opsel check models --against release --format github
      - name: Summary
        if: ${{ !cancelled() }}
        # The step above is the gate. Here a gap (1), a difference (1) or a doubt (3) is only shown.
        run: |
          report() { opsel "$@" --format markdown || [ $? -ne 2 ]; echo; }
          {
            report check models --against release
            report diff release/selected_operators.yaml models
            report size models --baseline base/models
          } >> "$GITHUB_STEP_SUMMARY"
