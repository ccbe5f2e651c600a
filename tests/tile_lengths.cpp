// Prints the k-tiles of each tile of a product, in the order of its blocks. It takes the tile's
// rows, columns and depth as arguments, and MatmulParams on standard input.
// src/plan/matmul/fill_tests.rs runs it.
#include <cstdio>
#include <cstdlib>

#include "matmul/tile_scheduler.hpp"

using namespace trihip;

int main(int, char** arguments) {
  const int rows = atoi(arguments[1]), columns = atoi(arguments[2]), depth = atoi(arguments[3]);
  MatmulParams p;
  if (fread(&p, sizeof p, 1, stdin) != 1) return 1;
  for (uint64_t item = 0; item < p.fold.items; ++item) {
    const Tile tile = open_tile(p, find_item(p, item), rows, columns);
    printf("%d\n", (tile.k_range.end + depth - 1) / depth - tile.k_range.begin / depth);
  }
}
