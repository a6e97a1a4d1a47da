// Empty launches, plain and in clusters. A kernel cannot time its own launch, so a profiler does.
#include "timing.hpp"

__global__ void empty() {}

int main(int argc, char** argv) {
  choose_probes(argc, argv);
  for (unsigned blocks : {8, 128, 4096}) {
    for (unsigned shared_bytes : {0u, kWholeSm}) {
      for (unsigned cluster : {0, 1, 2, 4, 8}) {
        const std::string name = std::string("launch.blocks") + blocks +
                                 (shared_bytes ? ".whole_sm" : ".small") +
                                 (cluster ? std::string(".cluster") + cluster : ".plain");
        if (!is_chosen(name)) continue;
        std::printf("%s,,cycles\n", name.c_str());
        launch(empty, {blocks, 128, shared_bytes, cluster});
      }
    }
  }
  return finish();
}
