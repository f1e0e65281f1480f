# What the scripts that keep a runner's output have in common. The files of one run all begin with $kept.
scratch=${0%/*/*}
kept=$scratch/reports/$(date +%s%N)-$$
pwd -P >"$kept.folder"
export PATCHTRAIL_REPORTING=1

asked() { grep -q "\"$1\":true" "$scratch/request.json"; }

# Shortens a file that is too large to bring back. The lines that match the pattern all stay.
shorten() {
    [ "$(wc -c <"$1")" -lt 8388608 ] && return
    cut -b -20000 "$1" | LC_ALL=C awk "/$2/ || (kept += length + 1) < 8388608" >"$1.short" && mv "$1.short" "$1"
}

# Once the failures are on record, a wrapper's exit status is left to speak of its other steps.
finish() {
    asked wrapped && grep -q "$2" "$3" && exit 0
    exit "$1"
}
