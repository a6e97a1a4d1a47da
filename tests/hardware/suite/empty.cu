// The fixed cost of a launch, which differs between machines with the same card.
#include "suite.hpp"

__global__ void empty() {}

int main() {
  empty<<<1, 32>>>();
  return finish();
}
