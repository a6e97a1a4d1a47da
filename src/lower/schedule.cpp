// Reorders each region so that long latencies start early, without using many more registers.

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <set>
#include <utility>

#include "lower/ir.hpp"

namespace warpsim::lower {
namespace {

/// No instruction moves further ahead than this, which also bounds the time spent here.
constexpr size_t kReach = 160;
/// Left free when moving instructions up, for alignment, for addresses that loads have yet to
/// read, and for the temporaries of the instructions that follow in order.
constexpr int kSlack = 5;
/// How many accesses to one space are told apart by their addresses.
constexpr size_t kRememberedAccesses = 64;

/// Whether two accesses are at different distances from one base address.
bool are_disjoint(const Instruction& first, const Instruction& second) {
  const auto is_plain = [](const Instruction& access) {
    const ptx::Opcode opcode = access.origin->opcode;
    return opcode == ptx::Opcode::ld || opcode == ptx::Opcode::st;
  };
  if (!is_plain(first) || !is_plain(second)) return false;
  const ptx::Operand& a = first.origin->src[0];
  const ptx::Operand& b = second.origin->src[0];
  if (a.kind != b.kind || a.id != b.id) return false;
  if (first.iteration != second.iteration) return first.has_stepped_address;
  return a.value + first.op.bytes <= b.value || b.value + second.op.bytes <= a.value;
}

class ListScheduler {
 public:
  ListScheduler(const Ir& ir, const Instructions& code)
      : ir_(ir), code_(code), nodes_(code.size()) {
    for (uint32_t i = 0; i < code.size(); ++i) {
      add_register_edges(i);
      add_memory_edges(i);
      add_control_edges(i);
    }
    for (uint32_t i = code.size(); i-- > 0;) {
      nodes_[i].height = code[i].writes.empty() ? 1 : code[i].cost.latency;
      for (const Edge& edge : nodes_[i].followers) {
        nodes_[i].height = std::max(nodes_[i].height, edge.delay + nodes_[edge.to].height);
      }
    }
  }

  Instructions run(const std::vector<Reg>& live_in, const std::vector<Reg>& live_out, int budget) {
    for (const Reg reg : live_out) ++state_[reg].reads_left;
    for (const Reg reg : live_in) set_live(reg, true);
    for (uint32_t i = 0; i < nodes_.size(); ++i) {
      if (nodes_[i].unplaced_before == 0) ready_.insert(i);
    }
    Instructions result;
    while (!ready_.empty()) {
      const uint32_t next = choose(budget);
      place(next);
      result.push_back(code_[next]);
    }
    return result;
  }

 private:
  struct Edge {
    uint32_t to;
    int delay;
  };
  struct Node {
    std::vector<Edge> followers;
    int unplaced_before = 0;
    int earliest = 0;
    int height = 0;  ///< The latency from here to the region's end.
  };
  /// A register: who wrote it last, and who has read it since.
  struct Resource {
    std::optional<uint32_t> writer;
    std::vector<uint32_t> readers;
    int reads_left = 0;
    bool live = false;
  };
  /// A memory space: the latest access that nothing may pass, and those since.
  struct Space {
    std::optional<uint32_t> fence;
    std::vector<uint32_t> loads, stores;
  };

  void add_edge(uint32_t from, uint32_t to, int delay) {
    if (from == to) return;
    nodes_[from].followers.push_back({to, delay});
    ++nodes_[to].unplaced_before;
  }

  void read(Resource& resource, uint32_t i, std::optional<Reg> reg = {}) {
    if (const std::optional<uint32_t> writer = resource.writer)
      add_edge(*writer, i, reg ? latency_between(ir_, code_[*writer], code_[i], *reg) : 1);
    resource.readers.push_back(i);
    ++resource.reads_left;
  }

  void write(Resource& resource, uint32_t i) {
    if (resource.writer) add_edge(*resource.writer, i, 1);
    for (const uint32_t reader : resource.readers) add_edge(reader, i, 1);
    resource.readers.clear();
    resource.writer = i;
  }

  void add_register_edges(uint32_t i) {
    for (const Reg reg : code_[i].reads) read(state_[reg], i, reg);
    for (const Reg reg : code_[i].writes) write(state_[reg], i);
  }

  /// The branch to a slow path ends a basic block, so nothing crosses it. Nor does anything cross
  /// the wait after which a wgmma's results can be read.
  void add_control_edges(uint32_t i) {
    if (latest_branch_) add_edge(*latest_branch_, i, 1);
    const Action action = code_[i].op.action;
    if (!code_[i].ends_region() && action != Action::slow_path && action != Action::wait_group)
      return;
    for (uint32_t earlier = latest_branch_.value_or(0); earlier < i; ++earlier)
      add_edge(earlier, i, 1);
    latest_branch_ = i;
  }

  /// A load passes other loads, and stores that are known to go elsewhere. Nothing passes what
  /// synchronises.
  void add_memory_edges(uint32_t i) {
    const Instruction& instruction = code_[i];
    if (instruction.op.flags.is_spill) {
      Resource& slot = spill_slots_[instruction.op.detail];
      return instruction.writes.empty() ? write(slot, i) : read(slot, i);
    }
    const ptx::Instruction& origin = *instruction.origin;
    const bool is_memory = instruction.family == Family::memory;
    const bool orders_all =
        (instruction.family == Family::control && instruction.mnemonic != "BSSY" &&
         instruction.mnemonic != "BMOV") ||
        (is_memory && (origin.opcode == ptx::Opcode::cp || origin.opcode == ptx::Opcode::mbarrier));
    if (!orders_all && (!is_memory || instruction.op.flags.read_only ||
                        instruction.op.action == Action::shuffle)) {
      return;
    }
    const bool is_fence = orders_all || origin.has_any({"volatile", "relaxed", "acquire"});
    for (const ptx::Space space : {ptx::Space::global, ptx::Space::shared, ptx::Space::local}) {
      if (orders_all || origin.space == space || origin.space == ptx::Space::generic)
        order_access(spaces_[std::to_underlying(space)], i, is_fence);
    }
  }

  void order_access(Space& space, uint32_t i, bool is_fence) {
    const bool stores = code_[i].origin->writes_memory();
    is_fence |= stores && space.loads.size() + space.stores.size() >= kRememberedAccesses;
    const auto follow = [&](const std::vector<uint32_t>& accesses) {
      for (const uint32_t earlier : accesses) {
        if (is_fence || !are_disjoint(code_[earlier], code_[i])) add_edge(earlier, i, 1);
      }
    };
    if (space.fence) add_edge(*space.fence, i, 1);
    follow(space.stores);
    if (stores || is_fence) follow(space.loads);
    if (is_fence) {
      space = {.fence = i};
    } else {
      (stores ? space.stores : space.loads).push_back(i);
    }
  }

  int growth(uint32_t i) {
    int words = 0;
    for (const Reg reg : code_[i].writes)
      words += state_[reg].live || state_[reg].reads_left == 0 ? 0 : ir_.register_words[reg];
    for (const Reg reg : code_[i].reads)
      words -= state_[reg].reads_left == 1 ? ir_.register_words[reg] : 0;
    return words;
  }

  int start_of(uint32_t i) const {
    const Instruction& instruction = code_[i];
    const int unit_free = instruction.family == Family::flexible
                              ? 0
                              : unit_free_[std::to_underlying(instruction.cost.unit)];
    return std::max({nodes_[i].earliest, unit_free, now_});
  }

  /// What can start soonest, and of those the most urgent. Source order is the way out of a
  /// shortage of registers.
  uint32_t choose(int budget) {
    const uint32_t oldest = *ready_.begin();
    uint32_t best = oldest;
    const auto key = [&](uint32_t i) { return std::pair(start_of(i), -nodes_[i].height); };
    // Registers go to the first in line, or narrow loads would starve wide ones.
    bool is_full = false;
    for (const uint32_t i : ready_) {
      if (i > oldest + kReach) break;
      if (key(i) >= key(best)) continue;
      const int words = growth(i);
      is_full |= words > 0 && pressure_ + words > budget;
      if (words <= 0 || !is_full) best = i;
    }
    return best;
  }

  void place(uint32_t i) {
    const Instruction& instruction = code_[i];
    const int start = start_of(i);
    now_ = start + 1;
    unit_free_[std::to_underlying(instruction.cost.unit)] =
        start + instruction.cost.occupancy / kSlotsPerCycle;
    for (const Reg reg : instruction.reads) set_live(reg, --state_[reg].reads_left > 0);
    for (const Reg reg : instruction.writes) set_live(reg, state_[reg].reads_left > 0);
    ready_.erase(i);
    for (const Edge& edge : nodes_[i].followers) {
      Node& follower = nodes_[edge.to];
      follower.earliest = std::max(follower.earliest, start + edge.delay);
      if (--follower.unplaced_before == 0) ready_.insert(edge.to);
    }
  }

  void set_live(Reg reg, bool live) {
    if (std::exchange(state_[reg].live, live) != live)
      pressure_ += (live ? 1 : -1) * ir_.register_words[reg];
  }

  const Ir& ir_;
  const Instructions& code_;
  std::vector<Node> nodes_;
  boost::unordered_flat_map<Reg, Resource> state_;
  std::array<Space, 4> spaces_;
  std::map<uint32_t, Resource> spill_slots_;
  std::optional<uint32_t> latest_branch_;
  std::set<uint32_t> ready_;
  std::array<int, kUnits> unit_free_{};
  int now_ = 0;
  int pressure_ = 0;
};

}  // namespace

void schedule(Ir& ir) {
  const LiveSets live(ir);
  const int budget = ir.register_budget - kReservedRegisters - kSlack;
  for (size_t i = 0; i < ir.regions.size(); ++i) {
    Instructions& code = ir.regions[i].code;
    code = ListScheduler(ir, code).run(live.in[i], live.out[i], budget);
  }
}

}  // namespace warpsim::lower
