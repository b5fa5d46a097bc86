# shellcheck shell=bash
# A real Slurm for record-slurm and try-submit, which source this.
# It runs in namespaces of its own, with only a loopback, so nothing outlives it and several can run at once.
export LC_ALL=C TZ=UTC PATH=$PATH:/usr/sbin:/sbin

# Inside the namespaces the temporary folder is /run, so every slurm.conf names the same paths.
state=/run/slurm player=

fail() {
  echo "${0##*/}: $1" >&2
  exit "${2:-1}"
}

check_slurm() {
  [[ $EUID == 0 ]] || fail "namespaces need root" 2
  for program in slurmctld slurmd sbatch munged ip unshare; do
    type -P $program > /dev/null || fail "there is no $program; install slurm-wlm, munge and iproute2" 2
  done
}

# Prints the lines of slurm.conf that make it run here.
slurm_basics() {
  cat << END
ClusterName=lab
SlurmctldHost=localhost
SlurmUser=root
SlurmdUser=root
AuthType=auth/munge
CredType=cred/munge
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/state
SlurmdSpoolDir=$state/spool/%n
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd-%n.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd-%n.log
SlurmctldDebug=info
LogTimeFormat=iso8601_ms
SlurmdParameters=config_overrides
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
JobAcctGatherType=jobacct_gather/none
MailProg=/bin/true
END
}

# Runs a command until it succeeds, for so many seconds at most.
within() {
  local deadline=$((SECONDS + $1))
  until "${@:2}"; do
    ((SECONDS < deadline)) || return 1
    sleep 1
  done
}
all_idle() { [[ $(sinfo -h -o %T 2> /dev/null | sort -u) == idle ]]; }
all_done() { [[ -z $(squeue -h) ]]; }

# Runs a script as the first process of new namespaces. When it ends, the kernel ends all the others.
in_namespaces() {
  # The namespaces end with unshare, and unshare with its caller, even if that is killed.
  setpriv --pdeathsig KILL unshare --net --ipc --pid --mount-proc --kill-child env -i PATH="$PATH" bash "$@" &
  player=$!
  wait $player
  player=
}

stop_namespaces() {
  [[ -z $player ]] || { kill -KILL "$player" && wait "$player"; } 2> /dev/null || true
}

# Inside the namespaces, starts the Slurm of FOLDER/slurm/slurm.conf, and changes to that folder.
start_slurm() {
  mount --bind "$1" /run
  cd $state || exit
  ip link set lo up
  # getaddrinfo() gives Slurm no IPv4 address while 127.0.0.1 is the only one.
  ip address add 127.0.0.2/8 dev lo
  export SLURM_CONF=$state/slurm.conf
  mkdir state spool
  touch gpu{0..3}
  mungekey --create --keyfile munge.key
  munged --force --key-file=$state/munge.key --socket=$state/munge.socket --pid-file=$state/munge.pid \
    --log-file=$state/munge.log --seed-file=$state/munge.seed
  slurmctld
  sed -n 's/^NodeName=\([^ ]*\).*/\1/p' slurm.conf | xargs -n 1 slurmd -N
  within 60 all_idle || fail "the nodes did not come up: $(tail -n 5 ./*.log)"
}
