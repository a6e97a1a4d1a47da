#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/strong_components.hpp>
#include <unordered_map>

#include "ptx/code.hpp"

namespace warpsim::ptx {
namespace {

using BlockList = std::vector<uint32_t>;

bool falls_through(const Instruction& last) {
  return !last.is_jump() || last.guard.is_reg() || last.opcode == Opcode::call;
}

/// Blocks in source order. Every function ends in a jump, so none falls off the end.
std::vector<Block> split_into_blocks(const Code& code) {
  std::vector<bool> begins(code.instructions.size() + 1);
  for (const uint32_t start : code.function_starts) begins[start] = true;
  for (size_t i = 0; i < code.instructions.size(); ++i) {
    const Instruction& instruction = code.instructions[i];
    for (const Target& target : instruction.targets) begins[target.instruction] = true;
    if (instruction.sync == SyncRole::shares_work) begins[i] = true;
    if (instruction.is_jump() || instruction.is_barrier() || instruction.reads_clock()) {
      begins[i + 1] = true;
    }
  }

  std::vector<Block> blocks;
  BlockList block_of;
  for (uint32_t i = 0; i < code.instructions.size(); ++i) {
    if (begins[i]) blocks.emplace_back().first = i;
    ++blocks.back().count;
    block_of.push_back(blocks.size() - 1);
  }
  for (uint32_t index = 0; index < blocks.size(); ++index) {
    Block& block = blocks[index];
    block.function = std::ranges::upper_bound(code.function_starts, block.first) -
                     code.function_starts.begin() - 1;
    const Instruction& last = code.instructions[block.last()];
    if (falls_through(last)) block.successors.push_back(index + 1);
    if (last.opcode == Opcode::bra || last.opcode == Opcode::brx) {
      for (const Target& target : last.targets) {
        block.successors.push_back(block_of[target.instruction]);
      }
    }
    std::ranges::sort(block.successors);
    block.successors.erase(std::unique(block.successors.begin(), block.successors.end()),
                           block.successors.end());
  }
  return blocks;
}

/// Orders blocks topologically, with each cycle kept together as a loop and ordered the same way
/// inside. This needs no dominators, so loops with several entries work too.
class BlockOrder {
 public:
  explicit BlockOrder(const std::vector<Block>& blocks) : blocks_(blocks) {}

  /// Appends the blocks of `members` that `entry` reaches, ignoring edges back to `entry` if it
  /// heads a loop.
  void place(const BlockList& members, uint32_t entry, uint32_t loop) {
    std::unordered_map<uint32_t, uint32_t> local;
    for (uint32_t i = 0; i < members.size(); ++i) local[members[i]] = i;
    Graph graph(members.size());
    for (uint32_t i = 0; i < members.size(); ++i) {
      for (const uint32_t next : blocks_[members[i]].successors) {
        const bool is_back_edge = loop != kNone && next == entry;
        if (local.contains(next) && !is_back_edge) boost::add_edge(i, local[next], graph);
      }
    }
    for (const Component& component : sorted_components(graph, local[entry])) {
      const uint32_t header = members[component.entry];
      if (!component.is_cycle) {
        order.push_back(header);
        loop_of.push_back(loop);
        continue;
      }
      BlockList body;
      for (const uint32_t member : component.members) body.push_back(members[member]);
      const auto inner = static_cast<uint32_t>(loops.size());
      loops.push_back({static_cast<uint32_t>(order.size()), 0, loop});
      place(body, header, inner);
      loops[inner].last = order.size() - 1;
    }
  }

  BlockList order, loop_of;
  std::vector<Loop> loops;

 private:
  using Graph = boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS>;

  struct Component {
    BlockList members;
    std::vector<uint32_t> exits;  ///< The vertices that edges leave to.
    uint32_t entry = kNone;
    uint32_t unplaced_edges_in = 0;
    bool is_cycle = false;
  };

  /// Depth first and otherwise in source order, which keeps the arms of an `if` beside it.
  static std::vector<Component> sorted_components(const Graph& graph, uint32_t entry) {
    BlockList component_of(boost::num_vertices(graph));
    std::vector<Component> components(boost::strong_components(graph, component_of.data()));
    for (uint32_t from = 0; from < component_of.size(); ++from) {
      Component& component = components[component_of[from]];
      component.members.push_back(from);
      for (const size_t to : boost::make_iterator_range(boost::adjacent_vertices(from, graph))) {
        if (component_of[to] == component_of[from]) {
          component.is_cycle = true;
        } else {
          component.exits.push_back(to);
          ++components[component_of[to]].unplaced_edges_in;
        }
      }
    }

    std::vector<Component> sorted;
    components[component_of[entry]].entry = entry;
    for (BlockList ready{component_of[entry]}; !ready.empty();) {
      sorted.push_back(std::move(components[ready.back()]));
      ready.pop_back();
      std::ranges::sort(sorted.back().exits, std::greater());
      for (const uint32_t to : sorted.back().exits) {
        Component& next = components[component_of[to]];
        next.entry = std::min(next.entry, to);
        if (--next.unplaced_edges_in == 0) ready.push_back(component_of[to]);
      }
    }
    return sorted;
  }

  const std::vector<Block>& blocks_;
};

BlockList reachable_from(uint32_t entry, const std::vector<Block>& blocks) {
  std::vector<bool> seen(blocks.size());
  BlockList found{entry};
  seen[entry] = true;
  for (size_t i = 0; i < found.size(); ++i) {
    for (const uint32_t next : blocks[found[i]].successors) {
      if (!seen[next]) found.push_back(next);
      seen[next] = true;
    }
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace

void build_control_flow(Code& code) {
  const std::vector<Block> unordered = split_into_blocks(code);
  BlockOrder layout(unordered);
  for (uint32_t i = 0; i < unordered.size(); ++i) {
    if (unordered[i].first == code.function_starts[unordered[i].function]) {
      layout.place(reachable_from(i, unordered), i, kNone);
    }
  }

  code.loops = layout.loops;
  code.blocks.clear();
  code.block_of.assign(code.instructions.size(), kNone);
  for (uint32_t position = 0; position < layout.order.size(); ++position) {
    Block& block = code.blocks.emplace_back(unordered[layout.order[position]]);
    block.loop = layout.loop_of[position];
    std::fill_n(code.block_of.begin() + block.first, block.count, position);
  }
  for (uint32_t position = 0; position < code.blocks.size(); ++position) {
    for (uint32_t& next : code.blocks[position].successors) {
      next = code.block_of[unordered[next].first];
      code.blocks[next].predecessors.push_back(position);
    }
  }
}

}  // namespace warpsim::ptx
