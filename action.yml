name: perfsheriff
description: Finds real changes in benchmark results and files one issue per cause
branding:
  icon: trending-up
  color: orange

inputs:
  command:
    description: '`tick` runs one tick; `install` only puts `perfsheriff` on the PATH'
    default: tick
  config:
    description: The config file
    default: perfsheriff.toml
  token:
    description: The token that reads results and writes issues
    default: ${{ github.token }}
  data-branch:
    description: The branch that keeps every run; it overrides `archive.branch` of the config
    default: ''
  database:
    description: The SQLite file to keep in the Actions cache, as the config names it, or empty for none
    default: perfsheriff.db
  version:
    description: The release to install, such as 0.1.0; by default that of the action itself
    default: ''

runs:
  using: composite
  steps:
    - name: Install perfsheriff
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        VERSION: ${{ inputs.version }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"

    # The config's path tells two bots of one repository apart. Earlier releases used its hash.
    - name: Restore the database
      if: inputs.command == 'tick' && inputs.database != ''
      uses: actions/cache/restore@v6
      with:
        path: |
          ${{ inputs.database }}
          ${{ inputs.database }}-wal
        key: perfsheriff-${{ inputs.config }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: |
          perfsheriff-${{ inputs.config }}-
          perfsheriff-${{ hashFiles(inputs.config) }}-

    - name: Tick
      if: inputs.command == 'tick'
      shell: bash
      env:
        CONFIG: ${{ inputs.config }}
        GITHUB_TOKEN: ${{ inputs.token }}
        PERFSHERIFF_GITHUB__API_URL: ${{ github.api_url }}
        PERFSHERIFF_ARCHIVE__BRANCH: ${{ inputs.data-branch }}
      run: perfsheriff run --once --config "$CONFIG"

    - name: Save the database
      if: always() && inputs.command == 'tick' && inputs.database != ''
      uses: actions/cache/save@v6
      with:
        path: |
          ${{ inputs.database }}
          ${{ inputs.database }}-wal
        key: perfsheriff-${{ inputs.config }}-${{ github.run_id }}-${{ github.run_attempt }}
