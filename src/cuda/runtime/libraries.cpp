// GPU code that a program loads as it runs. A library and its module are one object here, and so
// are a kernel and its function.

#include <cstring>

#include "cuda/runtime/api.hpp"
#include "cuda/runtime/fat_binary.hpp"
#include "cuda/runtime/modules.hpp"

namespace warpsim::cuda {
namespace {

Handles<Module>& modules() {
  static Handles<Module> table;
  return table;
}

Module* load_module(Runtime& runtime, const void* image, const std::string& name) {
  require(image != nullptr);
  if (std::strncmp(static_cast<const char*>(image), "\177ELF", 4) == 0) {
    fail(
        "the program loads a cubin, which is machine code only; have it load PTX, as from "
        "nvrtcGetPTX");
  }
  Module* module = modules().add({image, name});
  if (is_fat_binary(image)) {
    module->load(runtime, name);
  } else {
    module->id = runtime.session.catalog().add({name, static_cast<const char*>(image)});
  }
  return module;
}

std::vector<const ptx::Function*> kernels_of(Runtime& runtime, Module& module) {
  return runtime.session.catalog().module(module.load(runtime, module.name)).kernels();
}

}  // namespace

WARPSIM_API Status cudaLibraryLoadData(Module** out, const void* image) {
  return call([&](Runtime& runtime) { give(out, load_module(runtime, image, "loaded.ptx")); });
}

WARPSIM_API Status cudaLibraryLoadFromFile(Module** out, const char* file) {
  return call(
      [&](Runtime& runtime) { give(out, load_module(runtime, read_file(file).c_str(), file)); });
}

/// Its kernels may still be queued, so it stays.
WARPSIM_API Status cudaLibraryUnload(Module* /*module*/) { return accept(); }

WARPSIM_API Status cudaLibraryGetKernel(const void** out, Module* handle, const char* name) {
  return call([&](Runtime& runtime) {
    Module& module = modules()[handle];
    const std::vector<const ptx::Function*> kernels = kernels_of(runtime, module);
    require(std::ranges::contains(kernels, name, &ptx::Function::name), Status::not_found);
    give(out, &module.kernel_handles[name]);
    symbols().try_emplace(*out, Symbol{&module, name});
  });
}

WARPSIM_API Status cudaLibraryGetKernelCount(unsigned* count, Module* module) {
  return call(
      [&](Runtime& runtime) { give(count, kernels_of(runtime, modules()[module]).size()); });
}

WARPSIM_API Status cudaLibraryGetGlobal(uint64_t* address, size_t* bytes, Module* module,
                                        const char* name) {
  return call([&](Runtime& runtime) {
    const exec::Allocation* found = runtime.session.loader().variable(
        modules()[module].load(runtime, name), Runtime::device(), name);
    require(found != nullptr, Status::not_found);
    offer(address, found->address);
    offer(bytes, found->size);
  });
}

WARPSIM_API Status cuLibraryLoadData(Module** out, const void* image) {
  return forward(cudaLibraryLoadData, out, image);
}
WARPSIM_API Status cuLibraryLoadFromFile(Module** out, const char* file) {
  return forward(cudaLibraryLoadFromFile, out, file);
}
WARPSIM_API Status cuLibraryGetKernel(const void** out, Module* module, const char* name) {
  return forward(cudaLibraryGetKernel, out, module, name);
}
WARPSIM_API Status cuLibraryGetGlobal(uint64_t* address, size_t* bytes, Module* module,
                                      const char* name) {
  return forward(cudaLibraryGetGlobal, address, bytes, module, name);
}
WARPSIM_API Status cuLibraryGetModule(Module** out, Module* library) {
  return driver_call([&](Runtime&) { give(out, &modules()[library]); });
}
WARPSIM_API Status cuKernelGetFunction(const void** out, const void* kernel) {
  return driver_call([&](Runtime&) {
    require(symbols().contains(kernel), Status::invalid_handle);
    give(out, kernel);
  });
}

}  // namespace warpsim::cuda
