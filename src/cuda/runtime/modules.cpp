// The calls with which nvcc's start-up code registers a program's kernels and variables.

#include "cuda/runtime/modules.hpp"

#include <deque>

#include "base/text.hpp"
#include "cuda/runtime/api.hpp"
#include "cuda/runtime/fat_binary.hpp"

namespace warpsim::cuda {
namespace {

constexpr int64_t kSharedWithoutOptIn = 48 << 10;

Symbol& find_symbol(const void* address, Status otherwise) {
  const auto found = symbols().find(address);
  require(found != symbols().end(), otherwise);
  return found->second;
}

void add_symbol(Module* module, const void* address, const char* name) {
  const std::lock_guard lock(api_mutex());
  symbols()[address] = {module, name};
}

}  // namespace

std::map<const void*, Symbol>& symbols() {
  static std::map<const void*, Symbol> table;
  return table;
}

uint32_t Module::load(Runtime& runtime, const std::string& wanted) {
  if (id) return *id;
  std::optional<trace::ModuleText> text = unpack_fat_binary(image, runtime.profile().architecture);
  if (!text) {
    fail(
        "{} comes as machine code only, and warpsim needs PTX; build it with `-arch=sm_80`, or add "
        "`-gencode arch=compute_80,code=compute_80`",
        demangled_name(wanted));
  }
  text->file = name;
  id = runtime.session.catalog().add(std::move(*text));
  return *id;
}

Kernel::Kernel(Runtime& runtime, const void* function)
    : symbol(find_symbol(function, Status::invalid_function)),
      module(symbol.module->load(runtime, symbol.name)),
      entry(runtime.session.catalog().kernel(module, symbol.name)) {}

int64_t Kernel::max_dynamic_shared() const {
  return symbol.max_dynamic_shared.value_or(
      kSharedWithoutOptIn - static_cast<int64_t>(entry.kernel->static_shared_bytes));
}

const exec::Allocation& variable(Runtime& runtime, const void* address) {
  const Symbol& symbol = find_symbol(address, Status::invalid_symbol);
  const exec::Allocation* found = runtime.session.loader().variable(
      symbol.module->load(runtime, symbol.name), Runtime::device(), symbol.name);
  require(found != nullptr, Status::invalid_symbol);
  return *found;
}

WARPSIM_API Module* __cudaRegisterFatBinary(const void* image) {
  static std::deque<Module> modules;
  const std::lock_guard lock(api_mutex());
  return &modules.emplace_back(Module{image, fmt::format("module{}.ptx", modules.size() + 1)});
}

WARPSIM_API void __cudaRegisterFatBinaryEnd(Module* /*module*/) {}
WARPSIM_API void __cudaUnregisterFatBinary(Module* /*module*/) {}
WARPSIM_API char __cudaInitModule(Module* /*module*/) { return 1; }

WARPSIM_API void __cudaRegisterFunction(Module* module, const void* stub, const char* /*alias*/,
                                        const char* name) {
  add_symbol(module, stub, name);
}

WARPSIM_API void __cudaRegisterVar(Module* module, const void* shadow, const char* /*alias*/,
                                   const char* name) {
  add_symbol(module, shadow, name);
}

/// The host reaches a managed variable through `pointer`, so this one has to be loaded at once.
WARPSIM_API void __cudaRegisterManagedVar(Module* module, void** pointer, const char* /*alias*/,
                                          const char* name) {
  const void* const handle = static_cast<void*>(pointer);
  add_symbol(module, handle, name);
  call([&](Runtime& runtime) {
    *pointer = pointer_to(variable(runtime, handle).address);
    add_symbol(module, *pointer, name);
  });
}

/// A kernel's handle is the address of its stub.
WARPSIM_API Status __cudaGetKernel(const void** handle, const void* stub) {
  *handle = stub;
  return Status::success;
}

WARPSIM_API Status cudaGetKernel(const void** handle, const void* stub) {
  return __cudaGetKernel(handle, stub);
}
WARPSIM_API Status cudaGetFuncBySymbol(const void** handle, const void* stub) {
  return __cudaGetKernel(handle, stub);
}

WARPSIM_API Status cudaGetSymbolAddress(void** address, const void* symbol) {
  return call(
      [&](Runtime& runtime) { give(address, pointer_to(variable(runtime, symbol).address)); });
}

WARPSIM_API Status cudaGetSymbolSize(size_t* size, const void* symbol) {
  return call([&](Runtime& runtime) { give(size, variable(runtime, symbol).size); });
}

}  // namespace warpsim::cuda
