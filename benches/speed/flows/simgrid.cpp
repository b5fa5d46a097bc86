// Plays a list of flows on SimGrid, with no actor: the main loop starts each flow, which is SimGrid's fastest way.
//
// It reads the file that it is given: hosts, hosts a switch, the rates of a port and an uplink, flows at once and flows
// in all; then the sender, receiver and bytes of each. It prints the CPU seconds of the play, without the set-up; then
// when each flow ended.

#include <simgrid/s4u.hpp>

#include <cstdio>
#include <ctime>
#include <fstream>
#include <set>
#include <string>
#include <vector>

namespace s4u = simgrid::s4u;

struct Flow {
  unsigned from, to;
  uint64_t bytes;
  double end;
};

static std::vector<s4u::SplitDuplexLink*> make_links(s4u::NetZone* zone, const std::string& name, unsigned count,
                                                     double rate) {
  std::vector<s4u::SplitDuplexLink*> links;
  for (unsigned index = 0; index < count; index++) {
    links.push_back(zone->create_split_duplex_link(name + std::to_string(index), rate));
    links.back()->set_latency(0)->seal();
  }
  return links;
}

int main(int argc, char** argv) {
  s4u::Engine engine(&argc, argv);
  std::ifstream input(argc > 1 ? argv[1] : "");
  unsigned host_count, per_switch;
  size_t at_once, count;
  double port_rate, uplink_rate;
  input >> host_count >> per_switch >> port_rate >> uplink_rate >> at_once >> count;
  std::vector<Flow> flows(input ? count : 0);
  for (Flow& flow : flows) input >> flow.from >> flow.to >> flow.bytes;
  if (!input) {
    std::fputs("the list of flows is missing or cut short\n", stderr);
    return 1;
  }

  // A full table has the quickest look-up.
  s4u::NetZone* zone = s4u::create_full_zone("cluster");
  std::vector<s4u::Host*> hosts;
  for (unsigned index = 0; index < host_count; index++)
    hosts.push_back(zone->create_host("host" + std::to_string(index), 1.0)->seal());
  auto ports = make_links(zone, "port", host_count, port_rate);
  auto uplinks = make_links(zone, "uplink", (host_count + per_switch - 1) / per_switch, uplink_rate);
  std::set<std::pair<unsigned, unsigned>> pairs;
  for (const Flow& flow : flows) pairs.emplace(flow.from, flow.to);
  for (auto [from, to] : pairs) {
    using Way = s4u::LinkInRoute::Direction;
    std::vector<s4u::LinkInRoute> route{{ports[from], Way::UP}};
    if (from / per_switch != to / per_switch) {
      route.emplace_back(uplinks[from / per_switch], Way::UP);
      route.emplace_back(uplinks[to / per_switch], Way::DOWN);
    }
    route.emplace_back(ports[to], Way::DOWN);
    zone->add_route(hosts[from]->get_netpoint(), hosts[to]->get_netpoint(), nullptr, nullptr, route, false);
  }
  zone->seal();
  engine.seal_platform();

  // A flow's object must outlive the callback that tells of its end, so each slot keeps its last two.
  std::vector<s4u::CommPtr> playing(2 * at_once);
  auto start = [&](size_t number) {
    if (number >= count) return;
    Flow& flow = flows[number];
    s4u::CommPtr& comm = playing[number % playing.size()];
    comm = s4u::Comm::sendto_async(hosts[flow.from], hosts[flow.to], flow.bytes);
    comm->set_data(&flow);
  };
  s4u::Activity::on_completion_cb([&](const s4u::Activity& activity) {
    Flow* flow = static_cast<const s4u::Comm&>(activity).get_data<Flow>();
    flow->end = s4u::Engine::get_clock();
    start(flow - flows.data() + at_once);
  });

  std::clock_t began = std::clock();
  for (size_t number = 0; number < at_once; number++) start(number);
  engine.run();
  std::printf("%.9f\n", double(std::clock() - began) / CLOCKS_PER_SEC);
  for (const Flow& flow : flows) std::printf("%.17g\n", flow.end);
}
