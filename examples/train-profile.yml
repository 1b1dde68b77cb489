# A GitHub Actions workflow that trains a profile, demands a gain, and pushes the profile to a branch for review.
# Copy it to .github/workflows, and set the variables. Release jobs then run
#     profgen build --profile=pgo/app.prof -- YOUR BUILD
# profgen's tests follow the steps after the installation. The workflow has never run on GitHub.
name: Train the profile

on:
  workflow_dispatch:
  schedule:
    - cron: "17 3 1 * *"

permissions:
  contents: write

env:
  BUILD: make -B
  WORKLOAD: ./app
  # Counts of instructions do not depend on the runner's other load.
  GATE: --metric=instructions --min=1.02
  PROFILE: pgo/app.prof
  BRANCH: new-profile

jobs:
  train:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4

      - name: Install profgen
        env:
          # Set this repository variable to the address from which you clone profgen.
          SOURCE: ${{ vars.PROFGEN_REPOSITORY }}
        run: |
          git clone --depth=1 "$SOURCE" "$RUNNER_TEMP/profgen"
          cd "$RUNNER_TEMP/profgen"
          ./start build
          sudo apt-get install -y valgrind
          echo "$PWD/build/tools" >>"$GITHUB_PATH"

      - name: Train, and fail without a gain
        run: |
          mkdir -p "$(dirname "$PROFILE")"
          read -ra gate <<<"$GATE"
          profgen optimize --build="$BUILD" --run="$WORKLOAD" -o "$PROFILE" "${gate[@]}"

      - name: Build as a release would
        run: profgen build --profile="$PROFILE" --min=0.9 -- sh -c "$BUILD"

      - name: Store the profile
        run: |
          shopt -s nullglob
          git add --force "$PROFILE" "$PROFILE".recipe "$PROFILE".*.yaml "$PROFILE".cluster[s] "$PROFILE".orde[r]
          git -c user.name=profgen -c user.email=profgen@users.noreply.github.com commit -m "Train the profile again"
          git push --force origin "HEAD:refs/heads/$BRANCH"
