# Runs in a sandbox before a command that may reach the registries. $1 is the folder that the runner prepared.
cd "$1" && cp -R home/. ~ || exit
for python in /usr/bin/python3 /usr/local/bin/python3 python3; do
    $python -I -S relay.py "$1"/ports/* >/dev/null 2>&1 && exit
done
perl relay.pl "$1"/ports/* >/dev/null 2>&1 && exit
echo "The sandbox cannot reach the registry proxy. That needs python3 or perl in the sandbox, and a Docker engine" \
    "that can mount a Unix socket. PATCHTRAIL_SANDBOX_SETUP_NETWORK=host gives setup the whole network instead."
exit 1
