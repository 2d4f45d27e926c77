name: CUDA grader
description: Checks CUDA code for wrong values, races and invalid accesses, on a runner with no GPU.
inputs:
  assignment:
    description: A bundled assignment, as in bundled:matmul, or the path of a folder, a YAML file or a pack, as in ./matmul.
    required: true
  submission:
    description: The file, folder or archive to check.
    default: .
  min-score:
    description: The percentage of the points that passes.
    default: "100"
  artifact:
    description: The name under which the report is uploaded. Empty for no upload.
    default: cuda-grader-report
outputs:
  score:
    description: The points earned.
    value: ${{ steps.check.outputs.score }}
  max-score:
    description: The points of the whole assignment.
    value: ${{ steps.check.outputs.max_score }}
  unchecked-points:
    description: The points that could not be checked here.
    value: ${{ steps.check.outputs.unchecked_points }}
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: "3.15"
        update-environment: false
    - name: Install the grader
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/cuda-grader"
        "$RUNNER_TEMP/cuda-grader/bin/pip" install -q "$GITHUB_ACTION_PATH"
    - id: check
      name: Check
      shell: bash
      # Through the environment, so that no input is read as shell code.
      env:
        ASSIGNMENT: ${{ inputs.assignment }}
        SUBMISSION: ${{ inputs.submission }}
        MIN_SCORE: ${{ inputs.min-score }}
      run: |
        "$RUNNER_TEMP/cuda-grader/bin/grader" check --min-score "$MIN_SCORE" \
          --out grader-out --junit grader-out/junit.xml -- "$ASSIGNMENT" "$SUBMISSION"
    - if: ${{ !cancelled() && inputs.artifact != '' }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact }}
        path: grader-out
        if-no-files-found: ignore
        overwrite: true
