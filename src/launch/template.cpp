#include "base/error.hpp"
#include "base/text.hpp"
#include "exec/tensor_map.hpp"
#include "launch/launch_file.hpp"

namespace warpsim::launch {

std::string launch_file_template(const ptx::Module& module) {
  if (module.kernels().empty()) fail("{} has no kernels", module.file);
  std::vector<std::string> names;
  std::string buffers, maps, launches;
  for (const ptx::Function* kernel : module.kernels()) {
    names.push_back(demangled_name(std::string(kernel->name)));
    const Dim3 block =
        kernel->bounds.required_threads.value_or(kernel->bounds.max_threads.value_or(Dim3{256}));
    const Dim3 grid = kernel->bounds.required_cluster.value_or(Dim3());
    launches += fmt::format(
        "  - kernel: {}\n    grid: {}\n    block: [{}, {}, {}]\n    args:{}\n", kernel->name,
        grid == Dim3() ? "1" : fmt::format("[{}, {}, {}]", grid.x, grid.y, grid.z), block.x,
        block.y, block.z, kernel->parameters.empty() ? " []" : "");
    for (size_t i = 0; i < kernel->parameters.size(); ++i) {
      const ptx::Variable& parameter = kernel->parameters[i];
      std::string value = ptx::is_float(parameter.type) ? "1.0" : "1";
      std::string type(ptx::name_of(parameter.type));
      if (parameter.size == exec::TensorMap::kBytes &&
          parameter.alignment >= exec::TensorMap::kAlignment) {
        value = fmt::format("map{}_{}", names.size(), i + 1);
        type = "a tensor map";
        buffers += fmt::format("  {}_data: {{type: f16, count: 65536, fill: 0}}\n", value);
        maps += fmt::format(
            "  {0}: {{buffer: {0}_data, size: [256, 256], box: [64, 64], swizzle: 128}}\n", value);
      } else if (parameter.size != static_cast<uint64_t>(ptx::bytes_of(parameter.type))) {
        value = fmt::format("[{}]", join(std::vector<std::string>(
                                        std::min<uint64_t>(parameter.size, 32768), "u8: 0")));
        type = fmt::format("a struct of {} bytes", parameter.size);
      } else if (parameter.size == 8 && !ptx::is_float(parameter.type)) {
        value = fmt::format("buffer{}_{}", names.size(), i + 1);
        type += ": a buffer or a number";
        buffers += fmt::format("  {}: {{type: f32, count: 65536, fill: 0}}\n", value);
      }
      launches += fmt::format("      - {}  # {}\n", value, type);
    }
  }
  return fmt::format(
      "# Kernels: {}\n# Save this beside the PTX as a .yaml file, fill in the sizes and arguments, "
      "and run it.\n"
      "ptx: '{}'\n{}{}launches:\n{}",
      join(names), Path(module.file).filename().string(),
      buffers.empty() ? "" : "buffers:\n" + buffers, maps.empty() ? "" : "tensor_maps:\n" + maps,
      launches);
}

}  // namespace warpsim::launch
