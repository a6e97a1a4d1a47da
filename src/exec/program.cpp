#include "exec/program.hpp"

#include <set>

#include "base/error.hpp"
#include "exec/decoder.hpp"

namespace warpsim::exec {
namespace {

/// Orders the places where lanes can wait so that they meet again as early as they can. Lanes that
/// take a back edge wait for the rest of the loop's body, and callers wait for callees.
class Ranks {
 public:
  explicit Ranks(const ptx::Kernel& kernel)
      : kernel_(kernel), of_block_(kernel.blocks.size()), of_back_edge_(kernel.blocks.size()) {
    uint32_t rank = 0;
    for (uint32_t end = kernel.blocks.size(); end > 0;) {
      const uint32_t begin =
          kernel.block_of[kernel.function_starts[kernel.blocks[end - 1].function]];
      for (uint32_t block = begin; block < end; ++block) {
        of_block_[block] = rank++;
        for (uint32_t loop = kernel.blocks[block].loop;
             loop != ptx::kNone && kernel.loops[loop].last == block;
             loop = kernel.loops[loop].parent) {
          of_back_edge_[kernel.loops[loop].header] = rank++;
        }
      }
      end = begin;
    }
  }

  Edge into(uint32_t instruction) const {
    const uint32_t block = kernel_.block_of[instruction];
    return block == ptx::kNone ? Edge{} : Edge{block, of_block_[block]};
  }

  /// An edge within a function.
  Edge from(uint32_t block, uint32_t instruction) const {
    const Edge edge = into(instruction);
    return edge.block <= block ? Edge{edge.block, of_back_edge_[edge.block]} : edge;
  }

  uint32_t of_back_edge(uint32_t header) const { return of_back_edge_[header]; }

 private:
  const ptx::Kernel& kernel_;
  std::vector<uint32_t> of_block_, of_back_edge_;
};

class ProgramBuilder {
 public:
  explicit ProgramBuilder(Program& program)
      : program_(program),
        kernel_(*program.kernel),
        liveness_(ptx::analyse_liveness(kernel_)),
        uses_(ptx::count_uses(kernel_)),
        ranks_(kernel_),
        slots_(kernel_, liveness_),
        decoder_(program, slots_) {}

  void build() {
    for (uint32_t block = 0; block < kernel_.blocks.size(); ++block) {
      decode_block(kernel_.blocks[block]);
      decode_end(block);
    }
    for (const ptx::Loop& loop : kernel_.loops) {
      if (loop.polls) mark_polling(loop);
    }
    program_.entry = ranks_.into(0);
    program_.register_bytes = slots_.bytes();
  }

 private:
  void decode_block(const ptx::Block& source) {
    CodeBlock& block = program_.blocks.emplace_back();
    block.first_op = program_.ops.size();
    block.resume_op = ptx::kNone;
    for (const ptx::Instruction& instruction : kernel_.instructions_of(source)) {
      const size_t first_op = program_.ops.size();
      decoder_.decode(instruction);
      if (is_unused_product(instruction)) program_.ops.resize(first_op);
      block.instructions += instruction.synthetic ? 0 : 1;
      block.trace_words += 2 * trace::items_of(instruction) * trace::kMaxItemWords;
      block.takes_turn |= instruction.sync == ptx::SyncRole::shares_work;
      block.needs_converged_warp |= instruction.needs_converged_warp();
    }
    block.end_op = program_.ops.size();
    block.resume_op = std::min(block.resume_op, block.end_op);
  }

  /// Contraction leaves these behind.
  bool is_unused_product(const ptx::Instruction& instruction) const {
    return instruction.opcode == Opcode::mul && instruction.dst[0].is_reg() &&
           uses_[instruction.dst[0].id].reads == 0;
  }

  void decode_end(uint32_t index) {
    using End = CodeBlock::End;
    CodeBlock& block = program_.blocks[index];
    const uint32_t position = kernel_.blocks[index].last();
    const ptx::Instruction& last = kernel_.instructions[position];
    const bool guarded = last.guard.is_reg();
    block.guard = guarded ? slots_.of(last.guard.id) : decoder_.constant(1, Width::predicate);
    block.guard_flip = last.guard.negated ? kAllLanes : 0;
    if (position + 1 < kernel_.instructions.size()) block.next = ranks_.from(index, position + 1);

    if (last.is_barrier()) block.end = End::barrier;
    if (last.reads_clock()) block.end = End::clock;
    if (!last.is_jump()) return;
    if (last.opcode == Opcode::exit || last.opcode == Opcode::trap) {
      block.end = End::exit;
      return;
    }
    const bool stays_in_function = last.opcode == Opcode::bra || last.opcode == Opcode::brx;
    for (const ptx::Target& target : last.targets) {
      block.taken = stays_in_function ? ranks_.from(index, target.instruction)
                                      : ranks_.into(target.instruction);
      if (!last.src.empty()) block.cases.push_back({target.key, block.taken});
    }
    block.end = last.src.empty() ? End::branch : End::indirect;
    if (block.end == End::indirect) decode_selector(block, last.src[0]);
  }

  void decode_selector(CodeBlock& block, const ptx::Operand& operand) {
    if (width_of(decoder_.register_type(operand)) == Width::wide) {
      block.selector = decoder_.source(operand, Type::u64);
      return;
    }
    block.selector = decoder_.compute([](uint32_t a) { return uint64_t{a}; },
                                      {decoder_.source(operand, Type::u32)});
    block.resume_op = block.end_op = program_.ops.size();
  }

  void mark_polling(const ptx::Loop& loop) {
    std::set<uint32_t> written;
    bool only_loads = true;
    for (uint32_t block = loop.header; block <= loop.last; ++block) {
      for (const ptx::Instruction& instruction : kernel_.instructions_of(kernel_.blocks[block])) {
        instruction.for_each_write([&](uint32_t reg) { written.insert(reg); });
        only_loads &= instruction.opcode != ptx::Opcode::atom;
      }
    }
    // What a warp does with a polled value comes a round trip later. Without that turn, each block
    // of a look-back scan would see the final result of the one before, and timing would chain
    // them.
    if (only_loads && loop.last + 1 < program_.blocks.size())
      program_.blocks[loop.last + 1].takes_turn = true;
    CodeBlock& header = program_.blocks[loop.header];
    header.takes_turn = true;
    header.poll_rank = ranks_.of_back_edge(loop.header);
    for (const uint32_t reg : liveness_.live_in(loop.header)) {
      if (written.contains(reg)) {
        header.carried.emplace_back(slots_.of(reg), width_of(kernel_.registers[reg]));
      }
    }
  }

  Program& program_;
  const ptx::Kernel& kernel_;
  const Liveness liveness_;
  const std::vector<ptx::RegisterUse> uses_;
  const Ranks ranks_;
  RegisterSlots slots_;
  Decoder decoder_;
};

}  // namespace

Program Program::decode(std::shared_ptr<const ptx::Kernel> kernel) {
  if (kernel->blocks.size() > trace::kMaxBlocks) {
    fail("kernel {} has more than {} basic blocks", kernel->name, trace::kMaxBlocks);
  }
  Program program{std::move(kernel)};
  ProgramBuilder(program).build();
  return program;
}

}  // namespace warpsim::exec
