#include "ptx/fatbin.hpp"

#include <cstdint>
#include <optional>
#include <utility>

#include "support/format.hpp"

namespace cukiln::ptx {
namespace {

// NVIDIA does not document the fatbin format. These are the fields as nvcc writes them.
struct FatbinHeader {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_size;
  std::uint64_t entries_size;
};

struct EntryHeader {
  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t header_size;
  std::uint64_t payload_size;
  std::uint32_t compressed_size;  // Zero if the payload is plain.
  std::uint32_t options_offset;
  std::uint32_t code_version;
  std::uint32_t capability;
};

constexpr std::uint16_t ptx_kind = 1;

/// Zeros where `bytes` end too soon, which no sound header has for its size.
template <class Header>
Header read(std::string_view bytes) {
  Header header{};
  if (bytes.size() >= sizeof header) bytes.copy(reinterpret_cast<char*>(&header), sizeof header);
  return header;
}

bool holds(std::string_view bytes, std::uint64_t header_size, std::uint64_t payload_size) {
  return header_size <= bytes.size() && payload_size <= bytes.size() - header_size;
}

FatbinChoice damaged() {
  return {FatbinChoice::Outcome::damaged, {}, "the fatbin is damaged or cut short"};
}

}  // namespace

std::size_t fatbin_size(const char* fatbin) {
  const auto header = read<FatbinHeader>({fatbin, sizeof(FatbinHeader)});
  return header.header_size + header.entries_size;
}

FatbinChoice choose_from_fatbin(std::string_view fatbin, unsigned capability) {
  const auto header = read<FatbinHeader>(fatbin);
  if (header.header_size < sizeof header || !holds(fatbin, header.header_size, header.entries_size))
    return damaged();
  std::string_view rest = fatbin.substr(header.header_size, header.entries_size);

  // The newest that the device is meant to run comes first, and then the nearest above it.
  using Rank = std::pair<bool, unsigned>;
  std::optional<std::pair<Rank, std::string_view>> best;
  bool has_compressed_ptx = false;
  while (!rest.empty()) {
    const auto entry = read<EntryHeader>(rest);
    if (entry.header_size < sizeof entry || !holds(rest, entry.header_size, entry.payload_size))
      return damaged();
    const std::string_view payload = rest.substr(entry.header_size, entry.payload_size);
    rest.remove_prefix(entry.header_size + entry.payload_size);

    if (entry.kind != ptx_kind) continue;
    if (entry.compressed_size != 0) {
      has_compressed_ptx = true;
      continue;
    }
    const bool is_newer = entry.capability > capability;
    const Rank rank{is_newer, is_newer ? entry.capability : capability - entry.capability};
    if (!best || rank < best->first) best.emplace(rank, payload.substr(0, payload.find('\0')));
  }
  if (best) return {FatbinChoice::Outcome::found, best->second};
  return {FatbinChoice::Outcome::missing,
          {},
          format("the CPU device runs plain PTX, but this fatbin {0}. Build it with `nvcc "
                 "-fatbin --no-compress -gencode arch=compute_{1},code=compute_{1}`.",
                 has_compressed_ptx ? "has only compressed PTX" : "has no PTX", capability)};
}

}  // namespace cukiln::ptx
