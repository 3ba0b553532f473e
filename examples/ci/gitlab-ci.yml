# Copy into .gitlab-ci.yml, keep the job that you need, and put your own command after `--`.
.tcwatch:
  image: python:3.12
  variables:
    TCWATCH_PACKAGE: . # where pip finds tcwatch: a folder, a wheel or a git URL
  before_script:
    - pip install torch "$TCWATCH_PACKAGE"
  artifacts:
    when: always
    paths: [tcwatch-out/]
    reports:
      junit: tcwatch-out/junit.xml

dry-run:
  extends: .tcwatch
  script:
    - examples/ci/smoke.sh --dry-run h100 -- python examples/train.py --precision bf16

gpu:
  extends: .tcwatch
  tags: [gpu] # the tag of your GPU runners
  script:
    - examples/ci/smoke.sh -- python examples/train.py --precision bf16
