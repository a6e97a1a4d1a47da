#include "ptx/kernel.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace warpsim::ptx {

std::shared_ptr<const Kernel> Kernel::build(std::shared_ptr<const Module> module,
                                            const Function& function) {
  auto kernel = std::make_shared<Kernel>();
  kernel->module = std::move(module);
  kernel->function = &function;
  kernel->name = demangled_name(std::string(function.name));
  link(*kernel);
  build_control_flow(*kernel);
  find_fresh_sums(*kernel);
  contract_multiply_add(*kernel);
  find_synchronisation(*kernel);
  return kernel;
}

std::string Kernel::place_of(const Instruction& instruction) const {
  std::string place = fmt::format("{}:{}", module->file, instruction.line);
  const auto source = module->source_files.find(instruction.source_file);
  if (source != module->source_files.end() && instruction.source_line != 0) {
    place += fmt::format(" ({}:{})", source->second, instruction.source_line);
  }
  return place;
}

void Kernel::require_architecture(int64_t architecture, std::string_view gpu) const {
  for (const Instruction& instruction : instructions) {
    const int needed = first_architecture(instruction);
    if (needed <= architecture) continue;
    fail(
        "{}: kernel {} uses '{}', which needs sm_{}, but {} is sm_{}; choose a newer GPU with "
        "--gpu",
        place_of(instruction), name, instruction.mnemonic, needed, gpu, architecture);
  }
}

}  // namespace warpsim::ptx
