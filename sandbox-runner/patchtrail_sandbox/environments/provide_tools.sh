# Runs before a setup command. Each `provide_` function makes sure that one tool is on PATH, in a version that suits
# the project. What it installs goes into ~/.local, where later commands find it.
mkdir -p ~/.local/bin

provide_python() {
    least=$(sed -nE 's/^ *(requires-python|python_requires|python) *=[^0-9]*[>~^=]=? *3\.([0-9]+).*/\2/p' \
        pyproject.toml setup.cfg setup.py 2>/dev/null | head -1)
    suits="import sys; assert sys.version_info >= (3, ${least:-0}); print(sys.executable)"
    python=$(python3 -c "$suits" 2>/dev/null) && return
    # Version managers keep the Pythons that are not selected beside their shims.
    for folder in $(echo "$PATH" | tr : ' '); do
        for other in "$folder"/python3.[1-9][0-9] "$folder"/../versions/3.[1-9][0-9]*/bin/python3; do
            if python=$("$other" -c "$suits" 2>/dev/null); then
                ln -sf "$python" ~/.local/bin/python3 && ln -sf "$python" ~/.local/bin/python && hash -r
                return
            fi
        done
    done
}

provide_from_pypi() {
    "$1" --version >/dev/null 2>&1 && return
    python3 -m venv ~/.local/share/"$1" && ~/.local/share/"$1"/bin/pip install -q "$@" &&
        ln -sf ~/.local/share/"$1"/bin/"$1" ~/.local/bin/ && hash -r
}

provide_uv() {
    provide_python && provide_from_pypi uv || return
    # A Python that suits is better than a download, which comes from no registry.
    uv python find >/dev/null 2>&1 || export UV_PYTHON="$python"
}

provide_poetry() {
    provide_python && provide_from_pypi poetry
}

provide_pdm() {
    # PDM sets no upper bound on hishel, and does not start with version 2.
    provide_python && provide_from_pypi pdm 'hishel<2'
}

# The version that Corepack would run.
pinned() {
    sed -nE "s/.*\"packageManager\" *: *\"$1@([0-9][^\"+]*).*/\1/p" package.json 2>/dev/null
}

# The program, its package, and the version for a project that pins none.
provide_from_npm() {
    wanted=$(pinned "$1")
    if found=$("$1" --version 2>/dev/null); then
        case $found. in "${wanted:-$3}".*) return ;; esac
        [ -z "$wanted$3" ] && return
    fi
    npm install --global --prefix ~/.local --no-audit --no-fund --force --loglevel error "$2@${wanted:-${3:-latest}}" &&
        hash -r
}

provide_pnpm() {
    case $(grep -m1 lockfileVersion pnpm-lock.yaml 2>/dev/null) in
    *5.*) provide_from_npm pnpm pnpm 7 ;;
    *6.*) provide_from_npm pnpm pnpm 8 ;;
    *) [ -z "$(pinned pnpm)" ] && pnpm --version >/dev/null 2>&1 || provide_from_npm pnpm pnpm 10 ;;
    esac
}

provide_yarn() {
    if grep -qs ^__metadata yarn.lock && ! grep -qs ^yarnPath .yarnrc.yml; then
        provide_from_npm yarn @yarnpkg/cli-dist 4
    else
        # Yarn 1 hands over to a release that the project has committed.
        yarn --version >/dev/null 2>&1 || { (cd && provide_from_npm yarn yarn 1) && hash -r; }
    fi || return
    # Test runners are called by name, which Plug'n'Play does not allow.
    echo 'nodeLinker: node-modules' >~/.yarnrc.yml
}

provide_bun() {
    provide_from_npm bun bun ""
}
