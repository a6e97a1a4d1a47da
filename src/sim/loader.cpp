#include "sim/loader.hpp"

#include <cstring>

#include "base/text.hpp"

namespace warpsim::sim {

const exec::Program& Loader::program(const std::shared_ptr<const ptx::Kernel>& kernel) {
  const auto known = programs_.find(kernel.get());
  if (known != programs_.end()) return known->second;
  return programs_[kernel.get()] = exec::Program::decode(kernel);
}

const std::vector<uint64_t>& Loader::variables(uint32_t module, int device) {
  if (const auto known = variables_.find({module, device}); known != variables_.end())
    return known->second;
  using Kind = exec::Allocation::Kind;
  const std::vector<ptx::Variable>& declared = catalog_.module(module).variables;
  std::vector<uint64_t> addresses(declared.size());
  std::vector<std::pair<const ptx::Variable*, std::byte*>> created;
  for (size_t i = 0; i < declared.size(); ++i) {
    const ptx::Variable& variable = declared[i];
    if (variable.space != ptx::Space::global && variable.space != ptx::Space::constant) continue;
    if (variable.is_managed && device != 0) {
      addresses[i] = variables(module, 0)[i];
      continue;
    }
    const std::string name =
        fmt::format("the variable {}", demangled_name(std::string(variable.name)));
    const exec::Allocation* allocation =
        memory_.allocate(device, std::max<uint64_t>(variable.size, 1), name,
                         variable.is_managed ? Kind::managed : Kind::device);
    if (allocation == nullptr)
      fail("{}: {} does not fit in device memory", catalog_.module(module).file, name);
    addresses[i] = allocation->address;
    created.emplace_back(&variable, allocation->data);
  }

  for (const auto& [variable, data] : created) {
    std::memcpy(data, variable->initial.data(), variable->initial.size());
    for (const ptx::Relocation& relocation : variable->relocations) {
      const ptx::Operand& target = relocation.address;
      const uint64_t base = target.kind == ptx::Operand::Kind::function
                                ? ptx::function_address(target.id)
                                : addresses[target.id];
      const uint64_t bits = (base + target.value) >> relocation.shift;
      std::memcpy(data + relocation.offset, &bits, relocation.bytes);
    }
  }
  return variables_[{module, device}] = std::move(addresses);
}

const exec::Allocation* Loader::variable(uint32_t module, int device, std::string_view name) {
  const auto& symbols = catalog_.module(module).symbols;
  const auto symbol = symbols.find(name);
  if (symbol == symbols.end() || symbol->second.kind != ptx::Operand::Kind::variable)
    return nullptr;
  return memory_.find(variables(module, device)[symbol->second.id]);
}

}  // namespace warpsim::sim
