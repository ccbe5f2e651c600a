// The same for the chunked kernel of causal products. It follows bank_conflicts.cpp.
#include "causal/layout.hpp"

// Prints the ways of a chunk's reads, of its stores, and of reading K back to transpose it.
template <class Atom>
void report_causal(const char* name, Phases phases) {
  using namespace causal;
  using Sq = Square<Atom>;
  using Layout = Box<Sq::kPieceBytes>;
  int reads = 0, stores = 0, rereads = 0;
  for (int i = 0; i < kHalves * 2 * kBoxSquares * Sq::kPieces; ++i) {
    const int half = i % kHalves, piece = i / kHalves % Sq::kPieces;
    const int strip = i / kHalves / Sq::kPieces, square = strip % kBoxSquares;
    const auto read = [&](auto offset) {
      const auto of_piece = [&](int lane) { return offset(lane) ^ piece * kChunkBytes; };
      reads = std::max(reads, ways(Sq::kLanes, Sq::kPieceBytes, phases, of_piece));
    };
    read([&](int lane) { return Reader<Atom>::tokens(kA, lane, half, square); });
    read([&](int lane) { return Reader<Atom>::tokens(kB, lane, half, square); });
    read([&](int lane) { return Reader<Atom>::keys(lane, half, square); });
    read([&](int lane) { return Reader<Atom>::values(lane, half, strip); });
    read([&](int lane) { return Sq::lane_offset(lane, piece) ^ piece * kChunkBytes; });
  }
  for (int i = 0; i < 8; ++i) {
    const auto token = [&](int loader) { return Layout::token_offset(loader, i % 2); };
    const auto feature = [&](int loader) { return Layout::feature_offset(loader, i); };
    stores = std::max({stores, ways(kLoaders, kChunkBytes, kConsecutive, token),
                       ways(kLoaders, 4, kConsecutive, feature)});
    rereads = std::max(rereads, ways(kLoaders, kChunkBytes, phases, token));
  }
  std::printf("%s %d %d %d\n", name, reads, stores, rereads);
}
