#include "support/bench.hpp"

#include "config/profile_file.hpp"

namespace warpsim::test {

Path source_path(const Path& relative) { return SOURCE_FOLDER / relative; }

config::Profile profile_of(const std::string& gpu, const Overrides& overrides) {
  return config::ProfileFolder(source_path("configs")).load(gpu, overrides);
}

config::Profile small_gpu(Overrides overrides, const std::string& gpu) {
  overrides.insert(overrides.begin(), {"sm.count=1", "icache.latency=0", "icache.interval=0",
                                       "icache.l0_size=1MiB", "icache.size=1MiB"});
  return profile_of(gpu, overrides);
}

std::string kernel_with(const std::string& body, const std::string& directives) {
  return R"(.version 8.0
.target sm_80
.address_size 64
.const .align 4 .b8 table[4096];
.visible .entry k(.param .u64 argument) )" +
         directives + R"( {
.reg .pred %p<8>; .reg .b32 %r<64>; .reg .b64 %rd<16>; .reg .f32 %f<64>; .reg .f64 %fd<16>;
.shared .align 16 .b8 tile[4096];
ld.param.u64 %rd0, [argument];
mov.u32 %r0, %tid.x; mov.u32 %r63, tile;
)" + body +
         "\nret;\n}\n";
}

Bench::Bench(const std::string& ptx, sim::Options options)
    : session(std::move(options), [this](const stats::KernelResult& kernel) { latest_ = kernel; }),
      module_(session.catalog().add({"test.ptx", ptx})) {}

uint64_t Bench::allocate(uint64_t bytes, int device, exec::Allocation::Kind kind) {
  return session.memory().allocate(device, bytes, {}, kind)->address;
}

void Bench::queue(sim::Stream& stream, const std::string& kernel, Dim3 grid, Dim3 block,
                  std::initializer_list<uint64_t> arguments) {
  const std::vector<ptx::Variable>& declared =
      session.catalog().module(module_).find_kernel(kernel).parameters;
  const std::vector<uint64_t> offsets = ptx::lay_out(declared);
  std::string parameters(offsets.back(), '\0');
  for (size_t i = 0; i < declared.size(); ++i)
    std::memcpy(&parameters[offsets[i]], arguments.begin() + i, declared[i].size);
  session.launch(stream, {module_, kernel, grid, block}, parameters);
}

stats::KernelResult Bench::run(const std::string& kernel, Dim3 grid, Dim3 block,
                               std::initializer_list<uint64_t> arguments) {
  queue(kernel, grid, block, arguments);
  session.synchronize();
  return latest_;
}

}  // namespace warpsim::test
