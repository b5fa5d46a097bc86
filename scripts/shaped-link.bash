# shellcheck shell=bash
# Sourced by the scripts that measure over a link of known rate, once they have set `out` to their new folder. It joins
# two network namespaces, serves the stand-in device in one, and removes both at exit.

fail() { echo "error: $*" >&2; exit 2; }
rgpusim=${RGPUSIM:-$(dirname "$0")/../target/release/rgpusim}
[[ -x $rgpusim ]] || fail "there is no $rgpusim; run \`cargo build --release\`"
[[ $EUID == 0 ]] || fail "network namespaces need root"
[[ ! -e $out ]] || fail "$out exists already; choose another folder"

server=rgpusim-server-$$ client=rgpusim-client-$$ server_pid=
clean_up() {
  [[ -z $server_pid ]] || kill "$server_pid"
  ip netns delete "$server"
  ip netns delete "$client"
}
ip netns add "$server"
ip netns add "$client"
trap clean_up EXIT
ip link add wire netns "$server" type veth peer name wire netns "$client"
ip -n "$server" address add 192.0.2.1/24 dev wire
ip -n "$client" address add 192.0.2.2/24 dev wire
for end in "$server" "$client"; do ip -n "$end" link set wire up; done

# A core for each end, as two machines would have. Left to the scheduler, a round trip takes one of two times.
RGPUSIM_TOKEN=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
export RGPUSIM_TOKEN
ip netns exec "$server" taskset -c 0 "$rgpusim" serve --device host --listen 192.0.2.1 >/dev/null 2>&1 &
server_pid=$!
until ip netns exec "$server" ss -Hltn | grep -q .; do kill -0 "$server_pid"; sleep 0.1; done
on_client() { ip netns exec "$client" taskset -c 1 "$rgpusim" "$@" --device host --server 192.0.2.1; }

# Limits both directions to so many Mb/s.
shape() {
  for end in "$server" "$client"; do
    tc -n "$end" qdisc replace dev wire root tbf rate "${1}mbit" burst 128kb latency 50ms
  done
}
