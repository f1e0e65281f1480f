# The first process of a command, in either sandbox. It finishes the workspace and runs the script.
exec </dev/null 2>&1
cd /workspace || exit 125
# When the host runs short of memory, the kernel should pick the command and not the runner.
{ echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null
ulimit -c 0

for path; do
    rm -rf "./$path" || exit 125
    path=./$path
    case $path in *.py) rm -rf "${path%/*}/__pycache__" ;; esac
    # git keeps no empty folder, and Python would import one.
    rmdir -p "${path%/*}" 2>/dev/null
done
if [ -s /run/patchtrail.tar ]; then
    tar -xof /run/patchtrail.tar -C / || exit 125
fi

sh -c 'if [ -f ~/.profile ]; then . ~/.profile; cd /workspace; fi; . /run/script'
status=$?

# The kernel's own account of a failure. Only built-in commands work once the processes are used up.
if [ $status != 0 ]; then
    for file in /proc/net/snmp /sys/fs/cgroup/pids.events /sys/fs/cgroup/pids/pids.events \
        /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do
        while read -r line; do echo "$line ${file##*/}"; done <$file
    done >/run/patchtrail.counters
fi 2>/dev/null
exit $status
