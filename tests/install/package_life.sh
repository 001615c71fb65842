#!/bin/bash
# For test_install.py, in a root of its own: installs, upgrades, purges and installs again. Prints only rows.
set -euxo pipefail

apt() { apt-get -qq -y --no-install-recommends "$@" >&2; }
as() { runuser -u "$1" -- "${@:2}"; }
sql() { as ada skep sql -u "127.0.0.1:$PORT" --silent --outputformat=csv2 --showHeader=false "$@"; }

# No systemd runs here, so this starts what the unit would.
start() {
    local command
    command=$(sed -n 's/^ExecStart=//p' /usr/lib/systemd/system/skep.service)
    exec 3< <(exec setpriv --reuid skep --regid skep --init-groups sh -c "exec $command")
    server=$!
    read -r ready <&3
    [[ $ready == *":$PORT/"* ]]
}
stop() { kill "$server" && wait "$server"; }
set_port() { sed -i "/<name>hive.server2.thrift.port</{n;s/<value>/&$PORT/}" /etc/skep/hive-site.xml; }

apt update
apt install /skep.deb
[[ $(stat -c '%U %G %a' /var/lib/skep /etc/skep/hive-site.xml) == $'skep skep 700\nroot skep 640' ]]
[[ -L /etc/systemd/system/multi-user.target.wants/skep.service ]]
useradd --groups skep ada
set_port
start
sql -f /first.sql
if as nobody skep sql -u "127.0.0.1:$PORT" -e 'SELECT 1'; then exit 1; fi
apt install unixodbc
echo 'SELECT count(*) FROM visits' | as ada isql -b -d, -k "Driver=skep;Host=127.0.0.1;Port=$PORT"

dpkg -i /skep.deb >&2
stop
start
sql -e 'SELECT count(*) FROM visits'
stop

apt purge skep
[[ ! -e /etc/skep && ! -L /etc/systemd/system/multi-user.target.wants/skep.service ]]
if odbcinst -q -d -n skep >&2; then exit 1; fi
apt install /skep.deb
set_port
start
sql -e 'SELECT count(*) FROM visits'
stop
