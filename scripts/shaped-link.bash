# shellcheck shell=bash
# Sourced by the scripts that measure over a link of known rate, once they have set `out` to their new folder. It joins
# two network namespaces, and at exit stops their servers and removes both.

fail() { echo "error: $*" >&2; exit 2; }
rgpusim=${RGPUSIM:-$(dirname "$0")/../target/release/rgpusim}
[[ -x $rgpusim ]] || fail "there is no $rgpusim; run \`cargo build --release\`"
[[ $EUID == 0 ]] || fail "network namespaces need root"
[[ ! -e $out ]] || fail "$out exists already; choose another folder"

server=rgpusim-server-$$ client=rgpusim-client-$$ server_pids=()
clean_up() {
  ((${#server_pids[@]} == 0)) || kill "${server_pids[@]}"
  ip netns delete "$server"
  ip netns delete "$client"
}
ip netns add "$server"
ip netns add "$client"
trap clean_up EXIT
ip link add wire netns "$server" type veth peer name wire netns "$client"
ip -n "$server" address add 192.0.2.1/24 dev wire
ip -n "$client" address add 192.0.2.2/24 dev wire
for end in "$server" "$client"; do ip -n "$end" link set wire up && ip -n "$end" link set lo up; done

# A core for each end, as two machines would have. Left to the scheduler, a round trip takes one of two times.
RGPUSIM_TOKEN=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
export RGPUSIM_TOKEN

# Starts a server on this port, with these flags.
serve() {
  ip netns exec "$server" taskset -c 0 "$rgpusim" serve --listen "192.0.2.1:$1" "${@:2}" >/dev/null 2>&1 &
  server_pids+=($!)
  until ip netns exec "$server" ss -Hltn "sport = $1" | grep -q .; do kill -0 $!; sleep 0.1; done
}
on_client() { ip netns exec "$client" taskset -c 1 "$rgpusim" "$@" --server 192.0.2.1; }

# Limits both directions to so many Mb/s. After a pause a burst passes at once, by default of 128 KiB.
shape() {
  for end in "$server" "$client"; do
    tc -n "$end" qdisc replace dev wire root tbf rate "${1}mbit" burst "${2:-128kb}" latency 50ms
  done
}
