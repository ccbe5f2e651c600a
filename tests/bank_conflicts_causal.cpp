// The same for the chunked kernels of causal products. It follows bank_conflicts.cpp.
#include "causal/layout.hpp"
#include "causal/widening/fma.hpp"
#include "causal/widening/loader.hpp"
#include "causal/widening/mfma.hpp"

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

// Prints the ways of the products' reads, of a chunk's stores, and of storing the products'
// results.
template <class Tile>
void print_widening(const char* name, int reads, int results) {
  using namespace causal::widening;
  using Places = typename Tile::Places;
  const int of_keys = ways(Tile::kThreads, 4, kConsecutive, [](int thread) {
    const Coord own = FeatureLoader<Tile::kKeys, Tile::kThreads>::first(thread);
    return Places::features(kOfKeys, own.row, own.at);
  });
  const int of_values = ways(Tile::kThreads, 4, kConsecutive, [](int thread) {
    const Coord own = FeatureLoader<kColumns, Tile::kThreads>::first(thread);
    return Places::sums(kOfKeys, own.row, own.at);
  });
  std::printf("%s %d %d %d\n", name, reads, std::max(of_keys, of_values), results);
}

template <int Keys>
void report_widening(causal::widening::ByFma<Keys>, const char* name, Phases phases) {
  using namespace causal::widening;
  using Tile = ByFma<Keys>;
  using Places = typename Tile::Places;
  int reads =
      ways(Keys, 16, phases, [](int t) { return Places::sums(kOfKeys, 0, Tile::first(t).at); });
  for (int step = 0; step < Tile::kRing; ++step) {
    const auto in_ring = [&](int t) {
      return Places::features(kOfQueries, Tile::token_at(t, step), Tile::first(t).row);
    };
    const auto in_update = [&](int t) {
      return Places::features(kOfKeys, step, Tile::first(t).row);
    };
    reads = std::max({reads, ways(Keys, 16, phases, in_ring), ways(Keys, 16, phases, in_update)});
  }
  const auto sums = [](int t) {
    return Places::sums(kOfQueries, Tile::place_in_ring(t), Tile::first(t).at);
  };
  const auto scores = [](int t) {
    return Places::scores(kOfQueries, Tile::place_in_ring(t), Tile::ring_of(t));
  };
  print_widening<Tile>(
      name, reads,
      std::max(ways(Keys, 16, kConsecutive, sums), ways(Keys, 4, kConsecutive, scores)));
}

template <int Keys>
void report_widening(causal::widening::ByMfma<Keys>, const char* name, Phases phases) {
  using namespace causal::widening;
  using Tile = ByMfma<Keys>;
  using Places = typename Tile::Places;
  const auto of_words = [&](auto offset) { return ways(Tile::kThreads, 4, phases, offset); };
  int reads = ways(Tile::kThreads, 16, phases, [](int t) {
    return Places::features(kOfQueries, Tile::line_of(t), Tile::first(t).row);
  });
  for (int step = 0; step < 4; ++step) {
    const auto keys = [&](int t) {
      return Places::features(kOfKeys, Tile::token_at(t, step), Tile::line_of(t));
    };
    const auto values = [&](int t) {
      return Places::sums(kOfKeys, Tile::token_at(t, step), Tile::first(t).at);
    };
    reads = std::max({reads, of_words(keys), of_words(values)});
  }
  const auto sums = [](int t) {
    return Places::sums(kOfQueries, Tile::first(t).row, Tile::first(t).at);
  };
  const auto scores = [](int t) {
    return Places::scores(kOfQueries, Tile::first(t).row, Tile::line_of(t));
  };
  print_widening<Tile>(name, reads, std::max(of_words(sums), of_words(scores)));
}
